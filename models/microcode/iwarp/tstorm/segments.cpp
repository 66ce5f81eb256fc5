// Whether an arriving segment counts at all: RFC 9293 section 3.10.7.4, with the checks of RFC 5961 on resets
// and SYNs, and PAWS from RFC 7323.

#include "models/microcode/iwarp/tstorm/tstorm.h"

namespace stormsim::microcode::iwarp::tstorm {
namespace {

bool in_window(TcpSequence sequence, const TcpReceiver& receiver) {
    const TcpSequence next = next_expected(receiver);
    return distance(next, sequence) <= distance(next, later(next, receiver.edge));
}

void take_reset(TcpSequence sequence, TstormIwarp& qp, Step& step) {
    TcpReceiver& receiver = qp.receiver;
    if (qp.state == TcpState::TimeWait) {
        return;  // RFC 1337
    }
    // An answer to one of our segments bears the number that we acknowledged.
    if (sequence == next_expected(receiver) || sequence == receiver.committed ||
        sequence == receiver.expected ||
        (receiver.has_fin && receiver.fin == receiver.expected && sequence == receiver.fin + 1)) {
        // The FPDUs before it may hold the Terminate that explains it.
        receiver.reset_waits = receiver.in_engine > 0;
        if (!receiver.reset_waits) {
            lose_connection(qp, Cause::ConnectionReset, step);
        }
    } else if (in_window(sequence, receiver) && is_synchronized(qp)) {
        acknowledge(qp, Urgency::Duplicate, step);
    }
}

/// Answers a segment that cannot be taken, so that its sender learns where we are.
void challenge(TstormIwarp& qp, Step& step) {
    step.took(Branch::Duplicate);
    if (is_synchronized(qp)) {
        acknowledge(qp, Urgency::Duplicate, step);
    } else {
        order_control(qp, Control::Syn, step);
    }
}

bool is_acceptable(const SegmentArrived& segment, const TstormIwarp& qp) {
    const TcpHeaders& tcp = segment.tcp;
    const TcpReceiver& receiver = qp.receiver;
    if (qp.terms.timestamps && tcp.has_timestamps &&
        static_cast<i32>(tcp.timestamp - receiver.recent_timestamp) < 0) {
        return false;
    }
    const u32 length = segment.payload_bytes + (has_any(tcp.flags, TcpFlags::Fin) ? 1 : 0);
    return in_window(tcp.sequence, receiver) || distance(tcp.sequence, next_expected(receiver)) < length;
}

/// False if nothing more is to be done with the segment.
bool screen(const SegmentArrived& segment, TstormIwarp& qp, Step& step) {
    const TcpHeaders& tcp = segment.tcp;
    if (has_any(tcp.flags, TcpFlags::Rst)) {
        step.took(Branch::Nak);
        take_reset(tcp.sequence, qp, step);
        return false;
    }
    if (has_any(tcp.flags, TcpFlags::Syn)) {
        step.took(Branch::FirstPacket);
        // In a simultaneous open it is the peer's SYN-ACK that acknowledges our SYN.
        if (!is_synchronized(qp) && has_any(tcp.flags, TcpFlags::Ack) &&
            tcp.acknowledgement == qp.sender.sent && tcp.sequence + 1 == qp.receiver.first) {
            synchronize(qp, tcp.window, step);
        }
        challenge(qp, step);
        return false;
    }
    if (!is_acceptable(segment, qp)) {
        // The peer may be sending again what we hold back an ACK for, and the host may await the rest.
        if (qp.receiver.host_repairs && qp.receiver.in_engine == 0 && segment.payload_bytes > 0) {
            step.took(Branch::Spilled);
            qp.receiver.peer_aligns = false;
            qp.receiver.committed = qp.receiver.expected;
        }
        challenge(qp, step);
        return false;
    }
    if (!has_any(tcp.flags, TcpFlags::Ack)) {
        return false;
    }
    if (!is_synchronized(qp)) {
        step.took(Branch::FirstPacket);
        if (tcp.acknowledgement != qp.sender.sent) {
            order_control(qp, Control::Reset, step, tcp.acknowledgement);
            return false;
        }
        synchronize(qp, u32{tcp.window} << qp.terms.send_scale, step);
        // Our window is scaled from now on. Payload or a FIN brings an ACK of its own.
        if (segment.payload_bytes == 0 && !has_any(tcp.flags, TcpFlags::Fin)) {
            acknowledge(qp, Urgency::Later, step);
        }
    }
    if (precedes(qp.sender.sent, tcp.acknowledgement)) {
        challenge(qp, step);
        return false;
    }
    return true;
}

}  // namespace

void segment_arrived(const SegmentArrived& segment, TstormIwarp& qp, Step& step) {
    const TcpHeaders& tcp = segment.tcp;
    TcpReceiver& receiver = qp.receiver;
    if (!is_live(qp, step)) {
        step.discard(segment.frame);
        return;
    }
    if (segment.options.looped_back) [[unlikely]] {
        take_repaired(segment, qp, step);
        return;
    }
    if (qp.frozen) [[unlikely]] {
        step.took(Branch::Ignored);
        step.discard(segment.frame);
        return;
    }
    receiver.heard_at = segment.now;
    receiver.probes_sent = 0;
    if (qp.state == TcpState::SynSent) {
        step.discard(segment.frame);
        take_syn(segment, qp, step);
        return;
    }
    if (!screen(segment, qp, step)) {
        step.discard(segment.frame);
        return;
    }
    if (tcp.has_timestamps && !precedes(receiver.acknowledged, tcp.sequence)) {
        receiver.recent_timestamp = tcp.timestamp;
    }
    take_acknowledgement(segment, qp, step);
    if (qp.state == TcpState::Closed || receiver.fin_taken) {
        step.discard(segment.frame);
    } else if (segment.payload_bytes > 0 || has_any(tcp.flags, TcpFlags::Fin)) {
        take_payload(segment, qp, step);
    }
}

}  // namespace stormsim::microcode::iwarp::tstorm
