// The doorbell target with RTL in the loop.

#include <utility>

#include "tlm/doorbell/doorbell_target.h"

namespace stormsim {

void DoorbellTarget::use_rtl(const BoundaryFactory& make) {
    rtl_ = make("doorbell", "");
    in_the_loop_ = rtl_ != nullptr && rtl_->in_the_loop();
}

bool DoorbellTarget::tick() {
    const bool ticked = rtl_->tick([this](ChannelNumber channel, const Transaction& output) {
        if (channel == raw(DoorbellChannel::Receipt)) {
            take_receipt(output.as<DoorbellReceipt>().outcome);
        } else {
            take_head(output.as<DoorbellHead>());
        }
    });
    if (rtl_->failed()) {
        return false;
    }
    const bool refused = rtl_->waiting(raw(DoorbellChannel::Write)) != 0;
    full_.set_if(refused, now());
    if (stalled_ != nullptr && !refused) {
        from_pcie.respond(*std::exchange(stalled_, nullptr));
    }
    if (!ticked) {
        check_nothing_is_lost(refused);
    }
    grant_head();
    return ticked;
}

void DoorbellTarget::check_nothing_is_lost(bool refused) {
    const bool offers = rtl_->offered(raw(DoorbellChannel::Head)) != nullptr;
    if (refused && !offers) {
        rtl_->fail("write.ready", "takes it", "is idle and empty, and does not take it");
    } else if (receipts_due_ > (refused ? 1U : 0U)) {
        rtl_->fail("receipt.count", "one for each write", "too few, and idle");
    } else if (held_by_rtl_ < 0 || offers != (held_by_rtl_ > 0)) {
        rtl_->fail("head.count", "one for each write that was queued",
                   held_by_rtl_ > 0 ? "too few, and idle" : "too many");
    }
}

void DoorbellTarget::take_receipt(DoorbellOutcome outcome) {
    if (receipts_due_ == 0) {
        return rtl_->fail("receipt.count", "one for each write", "too many");
    }
    --receipts_due_;
    switch (outcome) {
        case DoorbellOutcome::Queued: ++held_by_rtl_; break;
        case DoorbellOutcome::Merged: ++counts_.aggregated; break;
        case DoorbellOutcome::Ignored: ++counts_.ignored; break;
        default: rtl_->fail("receipt.outcome", "queued, merged or ignored", std::to_string(raw(outcome)));
    }
}

bool DoorbellTarget::is_well_formed(const DoorbellHead& head) {
    const std::optional<HeadFault> fault = fault_in(head);
    if (fault) {
        rtl_->fail(std::string("head.") + fault->field, fault->wanted, std::to_string(fault->found));
    }
    return !fault;
}

/// Room is reserved with the grant, since others may send to the lane before the doorbell comes.
void DoorbellTarget::grant_head() {
    const Transaction* offered = granted_ ? nullptr : rtl_->offered(raw(DoorbellChannel::Head));
    if (offered == nullptr) {
        return;
    }
    const auto head = offered->as<DoorbellHead>();
    if (!is_well_formed(head)) {
        return;
    }
    offered_ = head.kind;
    if (port_.has_room(lane_of(offered_))) {
        port_.reserve(lane_of(offered_));
        granted_ = true;
        rtl_->grant(raw(DoorbellChannel::Head));
        clock_.wake();
    }
}

void DoorbellTarget::take_head(const DoorbellHead& head) {
    granted_ = false;
    if (head.kind != offered_) {
        return rtl_->fail("head.kind", "the one that was granted", std::to_string(raw(head.kind)));
    }
    if (--held_by_rtl_ < -static_cast<i64>(receipts_due_)) {
        return rtl_->fail("head.count", "one for each write that was queued", "too many");
    }
    if (is_well_formed(head)) {
        pass(doorbell_of(head));
    }
}

}  // namespace stormsim
