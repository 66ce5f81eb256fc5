#pragma once

#include <atomic>
#include <filesystem>
#include <map>

#include "models/base/units.h"

namespace stormsim::exec {

/// Simulated time as programs read it, and whether they have had their turn at an instant.
class SimulatedClock {
  public:
    /// Creates the file that programs map.
    explicit SimulatedClock(const std::filesystem::path& path);
    ~SimulatedClock();
    SimulatedClock(const SimulatedClock&) = delete;
    SimulatedClock& operator=(const SimulatedClock&) = delete;

    /// The clock never goes back.
    void publish(Duration time);

    void add_program(pid_t pid) { turns_[pid] = {}; }
    void start_turn();
    /// Whether each program sleeps, or has had a processor for long enough to answer.
    [[nodiscard]] bool is_turn_over() const;

  private:
    std::atomic<u64>* nanoseconds_ = nullptr;
    std::map<pid_t, std::chrono::nanoseconds> turns_;  ///< Each one's processor time at the start
};

}  // namespace stormsim::exec
