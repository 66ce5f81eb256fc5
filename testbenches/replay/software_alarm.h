#pragma once

#include <functional>
#include <systemc>

#include "tlm/kernel/timetable.h"

namespace stormsim {

/// Calls back at the start, and then as an Alarm does. It is a thread, as host software is, so that it too
/// comes after all that the chip does at the same instant.
class SoftwareAlarm : public sc_core::sc_module {
  public:
    SC_HAS_PROCESS(SoftwareAlarm);
    explicit SoftwareAlarm(std::function<void()> callback,
                           const sc_core::sc_module_name& name = sc_core::sc_gen_unique_name("replay"))
        : sc_module(name), callback_(std::move(callback)) {
        SC_THREAD(run);
        set_stack_size(kStackBytes);
    }

    void ring_at(Duration time) { Timetable::get().notify_at(event_, time); }

  private:
    static constexpr std::size_t kStackBytes = 1U << 20U;

    void run() {
        for (;; wait(event_)) {
            callback_();
        }
    }

    std::function<void()> callback_;
    sc_core::sc_event event_;
};

}  // namespace stormsim
