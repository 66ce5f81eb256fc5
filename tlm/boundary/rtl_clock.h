#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "models/base/units.h"
#include "tlm/kernel/alarm.h"

namespace stormsim {

/// The clock of RTL in the loop. It stops while the RTL is quiet, and starts again in phase with whatever
/// wakes it, as the model's delays do.
class RtlClock {
  public:
    /// `tick` runs one cycle, at the time when that cycle starts, and returns false if the RTL was quiet.
    RtlClock(const char* name, Frequency frequency, std::function<bool()> tick)
        : frequency_(frequency), tick_(std::move(tick)), alarm_(name, [this] { ring(); }) {}

    /// To be called after each `send` or `grant`.
    void wake() {
        if (now() > next_edge()) {
            start_ = now();
            cycles_ = {};
        }
        alarm_.ring_at(next_edge());
    }

  private:
    /// Counted from the start, because a period need not be a whole number of picoseconds.
    [[nodiscard]] Duration next_edge() const { return start_ + cycles_ / frequency_; }

    void ring() {
        if (now() < next_edge()) {  // Woken from within the last cycle
            alarm_.ring_at(next_edge());
        } else if (tick_()) {
            cycles_ += Cycles(1);
            alarm_.ring_at(next_edge());
        }
    }

    Frequency frequency_;
    std::function<bool()> tick_;
    Alarm alarm_;
    Duration start_{};
    Cycles cycles_{};
};

}  // namespace stormsim
