#pragma once

#include "rtl_bridge/reset_plan.h"
#include "rtl_bridge/rtl_instance.h"

namespace stormsim {

/// Resets a block that keeps state in the middle of its work. It brings the block back by giving it all its
/// inputs again, and demands the same outputs in the same cycles, which state that outlives a reset spoils.
class ResetJournal {
  public:
    explicit ResetJournal(RtlInstance& rtl)
        : rtl_(rtl), plan_(rtl.options().pressure.resets, rtl.options().seed) {}

    /// Null for a grant.
    void note_input(ChannelNumber channel, const Transaction* transaction);
    void note_output(ChannelNumber channel, const Transaction& transaction);

    [[nodiscard]] bool is_due() const { return reset_at_ && rtl_.cycles_since_reset() >= *reset_at_; }
    /// Between two cycles. A failure of the RTL is left with it.
    std::optional<Difference> reset_and_restore();

  private:
    struct Entry {
        u64 cycle;
        ChannelNumber channel;
        std::optional<StoredTransaction> transaction;
    };

    [[nodiscard]] bool is_needed() const { return reset_at_ || !plan_.is_over(); }
    [[nodiscard]] std::string describe(const Entry& entry) const;

    RtlInstance& rtl_;
    ResetPlan plan_;
    std::optional<u64> reset_at_;
    std::vector<Entry> inputs_, outputs_;
};

}  // namespace stormsim
