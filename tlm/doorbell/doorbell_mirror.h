#pragma once

// Lock-step: repeats on RTL what the model of the doorbell target has done.

#include "models/doorbell/doorbell_fifo.h"
#include "models/doorbell/doorbell_interface.h"
#include "tlm/boundary/boundary.h"

namespace stormsim {

inline DoorbellOutcome outcome_of(std::optional<DoorbellFifo::Outcome> pushed) {
    if (!pushed) {
        return DoorbellOutcome::Ignored;
    }
    return *pushed == DoorbellFifo::Outcome::Merged ? DoorbellOutcome::Merged : DoorbellOutcome::Queued;
}

/// `pushed` is empty if the write was ignored.
inline void mirror_write(Boundary& rtl, const DoorbellWrite& write,
                         std::optional<DoorbellFifo::Outcome> pushed) {
    rtl.send(raw(DoorbellChannel::Write), Transaction::of(write));
    if (pushed == DoorbellFifo::Outcome::Full) {
        rtl.settle(1U << raw(DoorbellChannel::Write));
        return;
    }
    rtl.expect(raw(DoorbellChannel::Receipt), Transaction::of(DoorbellReceipt{outcome_of(pushed)}));
    rtl.settle();
}

/// If a write was refused, it takes the room that this makes.
inline void mirror_pass(Boundary& rtl, const Doorbell& doorbell, bool write_was_refused) {
    rtl.grant(raw(DoorbellChannel::Head));
    rtl.expect(raw(DoorbellChannel::Head), Transaction::of(head_of(doorbell)));
    if (write_was_refused) {
        rtl.expect(raw(DoorbellChannel::Receipt), Transaction::of(DoorbellReceipt{DoorbellOutcome::Queued}));
    }
    rtl.settle();
}

}  // namespace stormsim
