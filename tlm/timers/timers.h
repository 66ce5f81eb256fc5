#pragma once

#include <array>
#include <optional>
#include <string>

#include "models/base/fifo.h"
#include "models/context/object_table.h"
#include "tlm/fabric/fabric.h"
#include "tlm/kernel/alarm.h"
#include "tlm/kernel/pump.h"
#include "tlm/soc/chip_statistics.h"

namespace stormsim {

/// One timer for each RoCE QP and three for each iWARP QP. Pushing a deadline back, as every ACK does, costs
/// no event.
class Timers : public sc_core::sc_module {
  public:
    Timers(const sc_core::sc_module_name& name, Fabric& fabric);

    void start_window() { counted_until_ = now(); }
    [[nodiscard]] TimersStatistics statistics() const;
    [[nodiscard]] std::string waiting() const;

  private:
    struct Timer {
        ObjectId qp{};
        StreamTimer use{};
        u32 serial = 0;
        u32 expired_serial = 0;
        Duration started{};
        std::optional<Duration> deadline;
        std::optional<Duration> next_look;  ///< When the calendar will bring this timer up
        bool listed = false;
        Timer* next = nullptr;
    };

    void set(Envelope& envelope);
    void forget_if_idle();
    void look_at_deadline(Timer& timer);
    void look(Timer& timer);
    void report_expired();

    std::array<ObjectTable<Timer>, kStreamTimers> timers_;
    Calendar<Timer*> calendar_{"calendar", [this](Timer* timer) { look(*timer); }};
    Fifo<Timer> expired_;
    Pump pump_;
    FabricPort port_;

    u64 running_ = 0;
    u64 retransmitting_ = 0;  ///< Those of them that a sender waits on
    u64 expiries_ = 0;
    Duration waited_{};
    Duration counted_until_{};
};

}  // namespace stormsim
