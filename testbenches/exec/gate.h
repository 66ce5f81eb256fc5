#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <map>
#include <set>
#include <systemc>

#include "models/base/units.h"
#include "testbenches/exec/simulated_clock.h"

namespace stormsim::exec {

/// Where the simulation meets the real world. It looks at descriptors between steps of simulated time, and
/// holds that time back while the chips only wait.
class Gate {
  public:
    /// `on_readable` runs in the gate's thread, and must not wait. It may watch and forget.
    void watch(int descriptor, std::function<void()> on_readable);
    void forget(int descriptor) { watched_.erase(descriptor); }

    /// For host software. It returns when `done` says so, which it asks at least ten times a second.
    void run(const std::function<bool()>& done);

    /// Is called when the real world has had time to change, before simulated time goes on.
    std::function<void()> on_resuming;

    /// Keeps `clock` up to date, and from now on gives programs a turn after each thing that they say.
    void drive(SimulatedClock& clock) { clock_ = &clock; }
    /// Gives them one at `time` too, so that what they answer enters at that instant.
    void give_turn_at(Duration time);

    /// The simulated time that was spent in waiting for timers.
    [[nodiscard]] Duration idle_time() const { return idle_; }

  private:
    /// False if nothing came within `most`.
    bool look(std::chrono::microseconds most);
    void wait_for_timer(Duration gap);
    void step_to(Duration time);
    void give_turn();

    std::map<int, std::function<void()>> watched_;
    Duration awaited_{};  ///< The time of the timer that is being waited for
    std::chrono::steady_clock::duration waited_{};
    Duration idle_{};
    SimulatedClock* clock_ = nullptr;
    std::set<Duration> turns_;
    sc_core::sc_event turn_due_;
};

/// The real time that a timer takes to come, if it is `gap` away and nothing else happens.
std::chrono::microseconds patience_for(Duration gap);

}  // namespace stormsim::exec
