#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <systemc>
#include <vector>

#include "tlm/config/timing_config.h"
#include "tlm/kernel/time.h"
#include "tlm/kernel/tournament.h"

namespace stormsim {

/// Rings every Alarm of the simulation, from one event and one process. Those that are due at the same time
/// ring in the order in which they were made. The kernel's own order would depend on what else is simulated,
/// and then a chip would not do the same in a replay as in the run.
///
/// A turn through the kernel costs more than most alarms do, so it can go on to later alarms without one.
class Timetable {
  public:
    /// Like the kernel, it is made when first needed and lasts as long as the process.
    static Timetable& get();

    /// Every chip calls this during elaboration, and they must agree. With loose timing, alarms ring from a
    /// thread, and up to a quantum ahead of the kernel's other processes.
    void use(const TimingConfig& timing);

    /// Lets alarms before `end` ring ahead of the kernel's time, as long as nothing else is due before them.
    /// That changes no result. It needs a platform whose alarms cause events only through `notify_at`.
    void run_ahead_until(Duration end) { end_ = end; }
    /// Pauses the kernel at the model's present instant.
    void pause();
    void notify_at(sc_core::sc_event& event, Duration time);

    [[nodiscard]] u64 alarms_rung() const { return rung_; }
    /// What an alarm threw, if any has. SystemC turns it into a report of its own.
    [[nodiscard]] std::exception_ptr failure() const { return failure_; }

  private:
    friend class Alarm;
    static constexpr std::size_t kNone = ~std::size_t{0};

    Timetable();
    std::size_t add(std::function<void()> callback);
    void set(std::size_t alarm, Duration time) {
        if (Duration& due = due_.time_of(alarm); time < due) {
            due = time;
            if (alarm != ringing_) {
                reorder(alarm);
            }
        }
    }
    void cancel(std::size_t alarm);
    void reorder(std::size_t alarm);
    void ring_due();
    void await_earliest();

    Tournament due_;
    std::vector<std::function<void()>> callbacks_;
    sc_core::sc_event event_;
    std::size_t ringing_ = kNone;
    std::optional<TimingConfig> timing_;
    Duration end_{};
    Duration quantum_end_{};
    Duration last_{};  ///< The latest time at which an alarm may ring before the kernel has a turn
    u64 rung_ = 0;
    std::exception_ptr failure_;
};

}  // namespace stormsim
