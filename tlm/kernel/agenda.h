#pragma once

#include <functional>
#include <systemc>
#include <vector>

#include "tlm/kernel/time.h"

namespace stormsim {

/// A module whose alarms, at any depth within it, share one event and one method process. Those that are due
/// at the same time ring in the order in which they were made. The kernel's own order would depend on what
/// else is simulated, and then a chip would not do the same in a replay as in the run.
class Agenda : public sc_core::sc_module {
  public:
    explicit Agenda(const sc_core::sc_module_name& name);

  private:
    friend class Alarm;
    static constexpr Duration kNever = Duration::max();

    SC_HAS_PROCESS(Agenda);
    std::size_t add(std::function<void()> callback);
    void set(std::size_t alarm, Duration time) {
        if (time < due_[alarm]) {
            due_[alarm] = time;
            if (!ringing_) {
                event_.notify(to_sc_time(time - now()));
            }
        }
    }
    void cancel(std::size_t alarm);
    void ring_due();

    std::vector<Duration> due_;
    std::vector<std::function<void()>> callbacks_;
    sc_core::sc_event event_;
    bool ringing_ = false;
};

}  // namespace stormsim
