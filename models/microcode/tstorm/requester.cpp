// What the peer's responses say about our requests.
//
// A response counts only as far as Xstorm has got in the current pass. Otherwise a request could complete,
// and the host reuse its WQE, while Xstorm was about to read that WQE again.

#include "models/microcode/qp_common.h"
#include "models/microcode/spill_queue.h"
#include "models/microcode/tstorm/tstorm.h"

namespace stormsim::microcode::tstorm {
namespace {

void acknowledge(TstormQp& qp, u32 packets) {
    TstormRequester& requester = qp.requester;
    requester.unacknowledged = requester.unacknowledged + packets;
    requester.sent -= packets;
    requester.furthest -= packets;
    requester.awaited -= lesser(requester.awaited, packets);
    requester.retries_used = requester.rnr_retries_used = 0;
    requester.recovering = false;
    qp.scratch.progressed = true;
}

/// Acknowledges Sends and Writes, up to the response in hand or to a Read. False while waiting.
bool acknowledge_earlier(TstormQp& qp, Step& step) {
    TstormRequester& requester = qp.requester;
    TstormScratch& scratch = qp.scratch;
    while (load_front(requester.requests, step)) {
        const SentRequest& oldest = front(requester.requests);
        if (local_request_is_due(requester)) {
            step.looped();
            scratch.signalled = scratch.signalled || oldest.signalled;
            retire_oldest(requester);
            continue;
        }
        if (scratch.to_acknowledge == 0 || oldest.is_read) {
            return true;
        }
        step.looped();
        const u32 left = packets_for(oldest.bytes, qp.common.mtu_log2) -
                         distance(oldest.first_psn, requester.unacknowledged);
        const u32 packets = lesser(left, scratch.to_acknowledge);
        acknowledge(qp, packets);
        scratch.to_acknowledge -= packets;
        if (packets == left) {
            step.took(Branch::LastPacket);
            scratch.signalled = scratch.signalled || oldest.signalled;
            retire_oldest(requester);
        }
    }
    step.took(Branch::Waiting);
    return false;
}

void accept_read_response(const PacketArrived& packet, TstormQp& qp, Step& step) {
    step.took(Branch::ReadResponse);
    TstormRequester& requester = qp.requester;
    const SentRequest& read = front(requester.requests);
    const u32 mtu = 1U << qp.common.mtu_log2;
    const u32 offset = distance(read.first_psn, packet.headers.psn) << qp.common.mtu_log2;
    const bool last = read.bytes - offset <= mtu;
    // The answer to a resumed Read starts with First or Only, so only its end is checked.
    if (!read.is_read || packet.headers.payload_bytes != lesser(read.bytes - offset, mtu) ||
        ends_message(packet.headers.opcode) != last ||
        (packet.headers.opcode == Opcode::AtomicAcknowledge) != (read.variant == RequestVariant::Atomic)) {
        step.discard(packet.frame);
        fail(qp, Status::BadResponse, step);
        return;
    }
    step.send(ReadResponse{packet.frame, offset, packet.headers.payload_bytes, requester.retired, last,
                           read.signalled});
    acknowledge(qp, 1);
    if (last) {
        step.took(Branch::Read);
        retire_oldest(requester);
        ++requester.reads_retired;
    }
}

void accept_nak(Syndrome syndrome, TstormQp& qp, Step& step) {
    step.took(Branch::Nak);
    if (is_rnr_nak(syndrome)) {
        retry_after_delay(qp, syndrome, step);
        return;
    }
    switch (syndrome) {
        case Syndrome::SequenceError: retry(qp, step); break;
        case Syndrome::InvalidRequest: fail(qp, Status::RemoteInvalidRequest, step); break;
        case Syndrome::RemoteAccessError: fail(qp, Status::RemoteAccess, step); break;
        case Syndrome::RemoteOperationalError: fail(qp, Status::RemoteOperation, step); break;
        default: fail(qp, Status::BadResponse, step); break;
    }
}

/// Acts on the response itself, once all that it implies about earlier requests is done.
void conclude(TstormQp& qp, Step& step) {
    const TstormScratch& scratch = qp.scratch;
    const PacketArrived& packet = scratch.response;
    const bool missed_read_response = scratch.to_acknowledge > 0;
    if (packet.headers.opcode != Opcode::Acknowledge && !missed_read_response && !scratch.ahead_of_pass) {
        accept_read_response(packet, qp, step);
        return;
    }
    step.discard(packet.frame);
    if (scratch.ahead_of_pass) {
        return;
    }
    if (missed_read_response) {
        step.took(Branch::MissedResponse);
        // The rest of the broken pass says the same again.
        if (!qp.requester.recovering) {
            retry(qp, step);
        }
    } else if (!is_ack(packet.headers.syndrome)) {
        accept_nak(packet.headers.syndrome, qp, step);
    }
}

void continue_response(TstormQp& qp, Step& step) {
    TstormRequester& requester = qp.requester;
    TstormScratch& scratch = qp.scratch;
    if (scratch.has_response) {
        if (!acknowledge_earlier(qp, step)) {
            return;
        }
        scratch.has_response = false;
        if (scratch.signalled) {
            step.send(RequestsRetired{requester.retired});
        }
        conclude(qp, step);
        if (qp.common.state == QpState::Connected && failure_is_next(requester)) {
            fail(qp, requester.failure, step);
        }
        if (qp.common.state != QpState::Connected) {
            return;
        }
        if (scratch.progressed && requester.timer != TimerUse::RnrDelay) {
            restart_ack_timer(requester, step);
        }
    }
    // With the oldest request always at hand, a timeout can rewind without waiting.
    if (load_front(requester.requests, step)) {
        settle_soon(requester, step);
    }
}

}  // namespace

void receive_response(const PacketArrived& packet, TstormQp& qp, Step& step) {
    const TstormRequester& requester = qp.requester;
    const u32 position = distance(requester.unacknowledged, packet.headers.psn);
    if (position >= requester.furthest) {
        step.took(Branch::Duplicate);
        step.discard(packet.frame);
        return;
    }
    const bool acknowledges_itself =
        packet.headers.opcode == Opcode::Acknowledge && is_ack(packet.headers.syndrome);
    qp.scratch = {.response = packet,
                  .to_acknowledge = lesser(position + (acknowledges_itself ? 1 : 0), requester.sent),
                  .has_response = true,
                  .ahead_of_pass = position >= requester.sent};
    continue_response(qp, step);
}

void requests_refilled(const HmcData& reply, TstormQp& qp, Step& step) {
    if (refill(qp.requester.requests, reply, step)) {
        continue_response(qp, step);
        return;
    }
    if (qp.scratch.has_response) {
        step.discard(qp.scratch.response.frame);
    }
    fail(qp, Status::LocalQpOperation, step);
}

void requests_sent(const RequestsSent& sent, TstormQp& qp, Step& step) {
    TstormRequester& requester = qp.requester;
    if (!is_current(qp.common, step)) {
        return;
    }
    if (sent.is_new) {
        step.took(Branch::NewRequest);
        push(requester.requests, sent.request, step);
    }
    const u32 packets = distance(requester.unacknowledged, sent.next_psn);
    if (packets > requester.furthest) {
        requester.furthest = packets;
    }
    if (sent.pass != requester.pass) {
        step.took(Branch::Rewound);
        return;
    }
    requester.sent = packets;
    if (sent.awaits_answer) {
        step.took(Branch::Waiting);
        requester.awaited = distance(requester.unacknowledged, sent.awaited_psn);
        if (requester.timer == TimerUse::Stopped) {
            restart_ack_timer(requester, step);
        }
    }
    if (sent.failure != Status::Success) {
        step.took(Branch::Failed);
        requester.failure = sent.failure;
        requester.failed_request = sent.request_number;
        // A note may not wait for Ustorm's lane, so the marker leaves from a signal.
        if (failure_is_next(requester) && !requester.fault_raised) {
            requester.fault_raised = true;
            step.send(QpFault{.status = sent.failure});
        }
    } else if (sent.request.is_local) {
        // The packet builder's note may have come first.
        step.took(Branch::Unreliable);
        settle_soon(requester, step);
    }
}

}  // namespace stormsim::microcode::tstorm
