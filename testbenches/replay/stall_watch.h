#pragma once

#include <algorithm>

#include "models/wire/frame.h"
#include "testbenches/replay/lone_chip.h"

namespace stormsim {

/// Tells a chip that is slow to produce something from one that never will.
class StallWatch {
  public:
    StallWatch(const ChipConfig& chip, const LinkConfig& link)
        : quiet_(quiet_time(chip, link)),
          hopeless_(1000 * quiet_ + Bytes(u64{2} * 0xffff * kPauseQuantumBytes) / link.rate) {}

    void note_activity(Duration time) { last_activity_ = std::max(last_activity_, time); }

    /// When to look again, or nothing if the chip has had nothing to do for a while after `due`.
    [[nodiscard]] std::optional<Duration> next_look(const LoneChip& chip, Duration due,
                                                    bool timers_count) const {
        if (const Duration deadline = std::max(last_activity_, due) + quiet_; now() < deadline) {
            return deadline;
        }
        if ((!is_hopeless() && !chip.unfinished_work().empty()) ||
            (timers_count && chip.has_timers_running())) {
            return now() + std::max(quiet_, (now() - last_activity_) / 8);
        }
        return std::nullopt;
    }

    /// Whether it has been idle for longer than any pause, so that unfinished work is a deadlock.
    [[nodiscard]] bool is_hopeless() const { return now() - last_activity_ >= hopeless_; }
    [[nodiscard]] Duration quiet() const { return quiet_; }

  private:
    /// Longer than anything takes that neither shows at the edge nor counts as a block's unfinished work.
    static Duration quiet_time(const ChipConfig& chip, const LinkConfig& link) {
        const Cycles pipeline = chip.packet_builder.latency + chip.parser.latency + chip.doorbell.service +
                                Cycles(link.mtu.count());
        return 2 * (chip.pcie.read_latency + chip.mac.latency + pipeline / chip.core.clock +
                    link.mtu * 2 / link.rate);
    }

    Duration quiet_;
    Duration hopeless_;
    Duration last_activity_{};
};

}  // namespace stormsim
