// Tstorm's news of both streams, and the segments without payload that follow from it. A newer
// acknowledgement replaces a waiting one, but duplicates are counted, because the peer counts them too.

#include "models/microcode/iwarp/range_set.h"
#include "models/microcode/iwarp/xstorm/xstorm.h"
#include "models/microcode/spill_queue.h"

namespace stormsim::microcode::iwarp::xstorm {
namespace {

bool first_fin_is_due(const XstormIwarp& qp) {
    return qp.phase == SendPhase::Closing && !qp.tcp.fin_sent && qp.log.open.kind == Outgoing::None &&
           !qp.rdmap.startup_owed;
}

bool held_is_due(const XstormTcp& tcp) {
    return tcp.held > 0 && !precedes(tcp.acknowledged, tcp.sent - tcp.held);
}

bool oldest_is_acknowledged(MessageLog& log) {
    return log.entries.loaded > 0 && log.retirable >= log.start + front(log.entries).stream_bytes;
}

TcpSequence next_sequence(const XstormTcp& tcp) { return tcp.sent + (tcp.fin_sent ? 1 : 0); }

SendSegment& start_segment(XstormTcp& tcp, TcpSequence sequence, TcpFlags flags, Step& step) {
    auto& segment = step.start<SendSegment>();
    segment.path = tcp.path;
    segment.options = {};
    segment.tcp = headers_for(tcp, sequence, flags);
    segment.retransmission = false;
    segment.reserved[0] = segment.reserved[1] = segment.reserved[2] = 0;
    return segment;
}

void send_syn(XstormTcp& tcp, Step& step) {
    const TcpTerms& terms = tcp.terms;
    SendSegment& syn =
        start_segment(tcp, tcp.initial, tcp.passive ? TcpFlags::Syn | TcpFlags::Ack : TcpFlags::Syn, step);
    syn.options = {.mss = terms.announced_mss,
                   .window_scale = terms.receive_scale,
                   .has_window_scale = terms.scaled,
                   .sack_permitted = terms.sack};
    syn.retransmission = tcp.syn_sent;
    tcp.syn_sent = true;
}

void send_control(XstormIwarp& qp, Step& step) {
    step.took(Branch::Nak);
    XstormTcp& tcp = qp.tcp;
    if (tcp.control == Control::Syn) {
        send_syn(tcp, step);
    } else if (tcp.control == Control::Probe) {
        start_segment(tcp, tcp.acknowledged - 1, TcpFlags::Ack, step);  // An old number draws an answer
    } else {
        start_segment(tcp, tcp.reset_sequence,
                      qp.phase == SendPhase::Ended ? TcpFlags::Rst | TcpFlags::Ack : TcpFlags::Rst, step);
    }
    tcp.control = Control::None;
}

void send_fin(XstormTcp& tcp, Step& step) {
    step.took(Branch::LastPacket);
    start_segment(tcp, tcp.sent, TcpFlags::Fin | TcpFlags::Ack, step).retransmission = tcp.fin_sent;
    if (!tcp.fin_sent) {
        step.send(SegmentsSent{.sent = tcp.sent + 1, .fin = true});
    }
    tcp.fin_sent = true;
    tcp.fin_owed = false;
}

void send_ack(XstormTcp& tcp, Step& step) {
    TcpOptions& options = start_segment(tcp, next_sequence(tcp), TcpFlags::Ack, step).options;
    options.sack_count = lesser<u8>(tcp.ack.state.sack_count, kSentSackBlocks);
    for (u32 block = 0; block < options.sack_count; ++block) {
        step.copied(1);
        options.sacks[block] = tcp.ack.sacks[block];
    }
    // The first to carry a new number is no duplicate, unless its blocks say so.
    if (tcp.duplicates_owed > 0 && (!tcp.ack_owed || options.sack_count > 0)) {
        --tcp.duplicates_owed;
    }
    tcp.ack_owed = false;
}

void take_resend(SequenceRange range, XstormTcp& tcp, Step& step) {
    step.took(Branch::Rewound);
    tcp.fin_owed = tcp.fin_owed || precedes(tcp.sent, range.end);
    // Whole FPDUs go again, so the last order may have reached into this one.
    range = {later(range.start, tcp.resent), earlier(range.end, tcp.sent)};
    if (precedes(range.start, range.end) && !add_range(tcp.resend, range, step)) {
        tcp.resend.ranges[tcp.resend.count - 1].end =
            later(tcp.resend.ranges[tcp.resend.count - 1].end, range.end);
    }
}

}  // namespace

TcpHeaders headers_for(XstormTcp& tcp, TcpSequence sequence, TcpFlags flags) {
    const AckState& ack = tcp.ack.state;
    tcp.announced = ack.next;
    return {sequence, ack.next, 0, ack.echo, ack.window, flags, tcp.terms.timestamps};
}

void release_withheld(XstormIwarp& qp, Step& step) {
    XstormTcp& tcp = qp.tcp;
    if (tcp.has_withheld) {
        tcp.has_withheld = false;
        tcp.ack.state = tcp.withheld;
        tcp.ack.state.sack_count = 0;
        tcp.ack_owed = true;
        want_answer_turn(qp, step);
    }
}

void release_held(XstormIwarp& qp, Step& step) {
    step.took(Branch::Timed);
    qp.tcp.held = 0;
    // It may have gone already, so its acknowledgement cannot be counted on.
    step.send(SendSegment{.path = qp.tcp.path, .tcp = {.sequence = qp.tcp.sent, .flags = TcpFlags::Psh}});
}

void want_answer_turn(XstormIwarp& qp, Step& step) {
    XstormTcp& tcp = qp.tcp;
    if (!tcp.signalled && (tcp.ack_owed || tcp.duplicates_owed > 0 || tcp.control != Control::None ||
                           tcp.fin_owed || held_is_due(tcp) || first_fin_is_due(qp))) {
        tcp.signalled = true;
        step.send(AnswerTurn{});
    }
}

void send_window(const SendWindow& window, XstormIwarp& qp, Step& step) {
    XstormTcp& tcp = qp.tcp;
    if (step.is_stale(qp.common) || qp.phase == SendPhase::Ended) {
        step.took(Branch::Ignored);
        return;
    }
    if (window.control != Control::None) {
        step.took(Branch::Nak);
        tcp.control = window.control;
        tcp.reset_sequence = window.resend.start;
        want_answer_turn(qp, step);
        return;
    }
    const bool was_blocked = tcp.blocked;
    tcp.blocked = was_blocked && !precedes(tcp.limit, window.limit) && window.acknowledged != tcp.sent;
    qp.log.acknowledged += distance(tcp.acknowledged, window.acknowledged);
    tcp.acknowledged = window.acknowledged;
    tcp.limit = window.limit;
    tcp.rto = window.rto;
    if (window.new_recovery) {
        tcp.resend.count = 0;
    }
    tcp.resent = window.new_recovery ? tcp.acknowledged : later(tcp.resent, tcp.acknowledged);
    cut_before(tcp.resend, tcp.acknowledged, step);
    if (window.resend.start != window.resend.end) {
        take_resend(window.resend, tcp, step);
    }
    if (tcp.held > 0 || tcp.fin_owed) {
        want_answer_turn(qp, step);
    }
    if (window.completes) {
        qp.log.retirable = qp.log.acknowledged;
    }
    // Most ACKs of a long message change nothing for the log or the scheduler.
    if (was_blocked || tcp.resend.count > 0 || oldest_is_acknowledged(qp.log)) {
        step.took(Branch::Acknowledged);
        retire(qp, step);
    }
}

void take_ack(const XstormAck& ack, XstormIwarp& qp, Step& step) {
    XstormTcp& tcp = qp.tcp;
    const AckState& state = ack.state;
    if (state.urgency == Urgency::None) {
        step.took(Branch::Ignored);
        return;
    }
    // The Terminate goes first, so that the request which drew it does not complete with success. But if it
    // waits for the window, the peer's own Terminate may be waiting for this ACK.
    const bool owes_terminate =
        qp.phase == SendPhase::Terminating || (qp.phase == SendPhase::Halted && qp.rdmap.startup.bytes == 0);
    if (owes_terminate && !tcp.blocked) {
        step.took(Branch::Failed);
        tcp.withheld = state;
        tcp.has_withheld = true;
        return;
    }
    if (state.next != tcp.ack.state.next) {
        tcp.duplicates_owed = 0;
    }
    tcp.ack.state = state;
    tcp.has_withheld = false;
    for (u32 block = 0; block < lesser<u32>(state.sack_count, kSentSackBlocks); ++block) {
        step.copied(1);
        tcp.ack.sacks[block] = ack.sacks[block];
    }
    if (state.urgency == Urgency::Duplicate) {
        step.took(Branch::Duplicate);
        tcp.duplicates_owed = lesser<u8>(tcp.duplicates_owed, 0xfe) + 1;
    }
    tcp.ack_owed = tcp.ack_owed || (state.urgency != Urgency::Later && state.next != tcp.announced);
    want_answer_turn(qp, step);
}

void answer_turn(const AnswerTurn& /*turn*/, XstormIwarp& qp, Step& step) {
    XstormTcp& tcp = qp.tcp;
    if (step.is_stale(qp.common)) {
        step.took(Branch::Ignored);
        return;
    }
    tcp.signalled = false;
    tcp.ack_owed = tcp.ack_owed && (tcp.announced != tcp.ack.state.next || tcp.ack.state.sack_count > 0);
    if (held_is_due(tcp) || (tcp.held > 0 && (first_fin_is_due(qp) || tcp.control == Control::Reset))) {
        release_held(qp, step);
    } else if (tcp.control != Control::None) {
        send_control(qp, step);
    } else if (tcp.fin_owed || first_fin_is_due(qp)) {
        send_fin(tcp, step);
    } else if (tcp.ack_owed || tcp.duplicates_owed > 0) {
        send_ack(tcp, step);
    }
    want_answer_turn(qp, step);
}

}  // namespace stormsim::microcode::iwarp::xstorm
