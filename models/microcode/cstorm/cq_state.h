#pragma once

// What all CQs have in common, however their consumer and their arming reach the chip.

#include "models/microcode/step.h"

namespace stormsim::microcode::cstorm {

inline bool exists(const CstormCq& cq) { return cq.valid || cq.shadowed; }

/// Follows the write of a CQE. An urgent one is solicited, or an error.
inline void move_producer(CstormCq& cq, bool urgent, Step& step) {
    ++cq.producer;
    if (++cq.slot == cq.entries) {
        cq.slot = 0;
        cq.odd_pass = !cq.odd_pass;
    }
    if (urgent) {
        step.took(Branch::Nak);
        cq.solicited_producer = cq.producer;
    }
}

/// `consumer` lies between the old one and the producer.
inline void move_consumer(CstormCq& cq, u32 consumer) {
    if (consumer - cq.consumer >= cq.solicited_producer - cq.consumer) {
        cq.solicited_producer = consumer;
    }
    cq.consumer = consumer;
}

/// Whether an event is due, which ends the arming. Any CQE that the host has not consumed counts, so one that
/// crosses the arming doorbell is not missed.
inline bool take_arming(CstormCq& cq) {
    if ((cq.armed_any && cq.producer != cq.consumer) ||
        (cq.armed_solicited && cq.solicited_producer != cq.consumer)) {
        cq.armed_any = cq.armed_solicited = false;
        return true;
    }
    return false;
}

inline void fail_cq(CstormCq& cq, AsyncEvent event, Step& step) {
    step.took(Branch::Failed);
    cq.failed = true;
    step.send_to_function(
        RaiseEvent{.handle = cq.handle, .event = event, .index = static_cast<u16>(step.object().index)});
}

/// A QP cannot go on without its completions.
inline void fail_qp(const ObjectId& qp, bool lost_receive, Step& step) {
    step.send_to(qp, QpFault{.event = AsyncEvent::QpError,
                             .cause = lost_receive ? Cause::ReceiveCqFailed : Cause::SendCqFailed});
}

}  // namespace stormsim::microcode::cstorm
