// What the peer's acknowledgements let us send: RFC 5681's congestion control, with recovery by RFC 6582 or,
// given SACK, after RFC 6675. One rule serves both and the time after a timeout: bytes that count as lost are
// sent again, lowest first, while less than the congestion window is in the network.

#include "models/microcode/iwarp/range_set.h"
#include "models/microcode/iwarp/tstorm/tstorm.h"

namespace stormsim::microcode::iwarp::tstorm {
namespace {

constexpr u32 kDuplicateThreshold = 3;

u32 in_flight(const TcpSender& sender) { return distance(sender.unacknowledged, sender.sent); }

u32 sacked_bytes(const TcpSender& sender, Step& step) {
    return bytes_within(sender.sacked, {sender.unacknowledged, sender.sent}, step);
}

/// Whether the blocks told anything new.
bool take_sacks(const TcpOptions& options, TcpSender& sender, Step& step) {
    step.took(Branch::Sacked);
    const u32 before = sacked_bytes(sender, step);
    for (u32 index = 0; index < lesser<u32>(options.sack_count, kMostSackBlocks); ++index) {
        step.looped();
        const SequenceRange block = options.sacks[index];
        const u32 start = distance(sender.unacknowledged, block.start);
        const u32 end = distance(sender.unacknowledged, block.end);
        if (start > 0 && start < end && end <= in_flight(sender)) {
            add_range(sender.sacked, block, step);
        }
    }
    return sacked_bytes(sender, step) > before;
}

void grow_window(TcpSender& sender, u32 acknowledged, u32 mss, Step& step) {
    if (sender.congestion_window < sender.threshold) {
        step.took(Branch::SlowStart);
        sender.congestion_window += lesser(acknowledged, mss);
    } else if (sender.credit += acknowledged; sender.credit >= sender.congestion_window) {
        sender.credit = 0;
        sender.congestion_window = lesser(sender.congestion_window + mss, kLargestWindow);
    }
}

void halve_threshold(TcpSender& sender, u32 flight, u32 mss) {
    sender.threshold = flight / 2 > 2 * mss ? flight / 2 : 2 * mss;
}

/// How much to order for one lost segment. Xstorm sends the whole of an FPDU for any byte of it, each in a
/// segment of its own, so more would draw duplicates unless Nagle had joined them.
u32 one_segment(const TcpTerms& terms) { return terms.nagle ? terms.mss : 1; }

void begin_recovery(TcpSender& sender, Recovery recovery, u32 congestion_window, u32 lost_bytes) {
    sender.recovery = recovery;
    sender.congestion_window = congestion_window;
    sender.credit = 0;
    sender.recover = sender.sent;
    sender.resent = sender.unacknowledged;
    sender.lost = sender.unacknowledged + lesser(lost_bytes, in_flight(sender));
    sender.timing = false;  // Karn's rule
}

/// True if the next segment must go again whatever the window says.
bool take_partial_acknowledgement(TstormIwarp& qp, u32 acknowledged) {
    TcpSender& sender = qp.sender;
    sender.duplicates -= static_cast<u16>(lesser<u32>(sender.duplicates, (acknowledged - 1) / qp.terms.mss));
    // With SACK the blocks say what is lost, unless no new data will come to draw any.
    if (precedes(sender.unacknowledged, sender.resent) ||
        (qp.terms.sack && (sender.sacked.count > 0 || sender.blocked))) {
        return false;
    }
    sender.lost =
        later(sender.lost, sender.unacknowledged + lesser(one_segment(qp.terms), in_flight(sender)));
    return true;
}

bool advance(const SegmentArrived& segment, TstormIwarp& qp, u32 acknowledged, Step& step) {
    step.took(Branch::Acknowledged);
    TcpSender& sender = qp.sender;
    sender.unacknowledged = segment.tcp.acknowledgement;
    sender.retries_used = 0;
    cut_before(sender.sacked, sender.unacknowledged, step);
    if (sender.timing && !precedes(sender.unacknowledged, sender.timed)) {
        step.took(Branch::Timed);
        sender.timing = false;
        sender.backoff = 0;
        sample_round_trip(qp, distance(sender.timed_at, segment.now));
    } else if (qp.terms.timestamps) {
        sender.backoff = 0;  // Its echo is a sample, though too coarse to be of other use
    }

    if (sender.recovery != Recovery::Fast) {
        grow_window(sender, acknowledged, qp.terms.mss, step);
    } else if (precedes(sender.unacknowledged, sender.recover)) {
        return take_partial_acknowledgement(qp, acknowledged);
    }
    sender.duplicates = 0;
    // Only a timeout's repeats can draw duplicates of the very number that ended its recovery.
    if (precedes(sender.recover, sender.unacknowledged) ||
        (sender.recover == sender.unacknowledged && sender.recovery == Recovery::Fast)) {
        sender.recover = sender.unacknowledged - 1;
    }
    if (!precedes(sender.unacknowledged, sender.recover)) {
        sender.recovery = Recovery::None;
    }
    return false;
}

/// True if it starts a fast retransmit.
bool take_duplicate(TstormIwarp& qp, Step& step) {
    step.took(Branch::Duplicate);
    TcpSender& sender = qp.sender;
    const u32 mss = qp.terms.mss;
    if (sender.recovery == Recovery::Timeout || sender.duplicates == 0xffff) {
        return false;
    }
    ++sender.duplicates;
    const u32 needed =
        qp.settings.duplicate_threshold != 0 ? qp.settings.duplicate_threshold : kDuplicateThreshold;
    const bool shows_loss = sender.duplicates >= needed || sacked_bytes(sender, step) > (needed - 1) * mss;
    if (sender.recovery != Recovery::None || !shows_loss ||
        !(qp.terms.sack || precedes(sender.recover, sender.unacknowledged))) {
        return false;
    }
    // What limited transmit has sent does not count.
    halve_threshold(sender, lesser(in_flight(sender), sender.congestion_window), mss);
    begin_recovery(sender, Recovery::Fast, sender.threshold, one_segment(qp.terms));
    return true;
}

/// Picks what to send again, and returns how many lost bytes are then still waiting.
u32 choose_resend(TstormIwarp& qp, u32 arrived, bool forced, SequenceRange& resend, Step& step) {
    step.took(Branch::Rewound);
    TcpSender& sender = qp.sender;
    const u32 mss = qp.terms.mss;
    sender.resent = later(sender.resent, sender.unacknowledged);
    sender.lost = later(sender.lost, sender.resent);
    if (sender.sacked.count > 0) {
        sender.lost = later(sender.lost, sender.sacked.ranges[sender.sacked.count - 1].start);
    }
    const SequenceRange suspect{sender.resent, sender.lost};
    const u32 waiting = distance(suspect.start, suspect.end) - bytes_within(sender.sacked, suspect, step);
    const u32 pipe = in_flight(sender) - lesser(in_flight(sender), arrived + waiting);
    const u32 room = sender.congestion_window - lesser(sender.congestion_window, pipe);
    if (waiting == 0 || (room < mss && !forced)) {
        return waiting;
    }
    step.took(Branch::Gap);
    resend = first_gap(sender.sacked, suspect, step);
    const u32 bytes = lesser(distance(resend.start, resend.end), room < mss ? mss : room);
    sender.resent = resend.end = resend.start + bytes;
    return waiting - bytes;
}

void grant(TstormIwarp& qp, bool forced, bool new_recovery, Step& step) {
    TcpSender& sender = qp.sender;
    // Without SACK each duplicate stands for a segment that has arrived, but not for the one that is missing.
    const u32 arrived = qp.terms.sack ? sacked_bytes(sender, step)
                                      : lesser(u32{sender.duplicates} * qp.terms.mss, in_flight(sender));
    SequenceRange resend{};
    const u32 waiting =
        sender.recovery == Recovery::None ? 0 : choose_resend(qp, arrived, forced, resend, step);
    sender.limit =
        sender.unacknowledged + lesser(sender.window, sender.congestion_window + arrived + waiting);
    step.send(SendWindow{.acknowledged = sender.unacknowledged,
                         .limit = sender.limit,
                         .resend = resend,
                         .rto = sender.rto,
                         .new_recovery = new_recovery,
                         .completes = !sender.peer_terminated});
}

}  // namespace

void grant_window(TstormIwarp& qp, Step& step) { grant(qp, false, false, step); }

void order_control(TstormIwarp& qp, Control control, Step& step, TcpSequence reset_sequence) {
    const TcpSender& sender = qp.sender;
    step.send(SendWindow{.acknowledged = sender.unacknowledged,
                         .limit = sender.limit,
                         .resend = {reset_sequence, reset_sequence},
                         .rto = sender.rto,
                         .control = control});
}

void take_acknowledgement(const SegmentArrived& segment, TstormIwarp& qp, Step& step) {
    const TcpHeaders& tcp = segment.tcp;
    TcpSender& sender = qp.sender;
    if (precedes(tcp.acknowledgement, sender.unacknowledged)) {
        return;
    }
    const u32 acknowledged = distance(sender.unacknowledged, tcp.acknowledgement);
    const u32 old_window = sender.window;
    if (acknowledged > 0 || !precedes(tcp.sequence, sender.window_sequence)) {
        sender.window = u32{tcp.window} << qp.terms.send_scale;
        sender.window_sequence = tcp.sequence;
    }
    if (sender.window == 0) {
        sender.retries_used = 0;  // A peer that answers may keep its window closed for ever
    }
    const bool forced = acknowledged > 0 && advance(segment, qp, acknowledged, step);
    const bool duplicate = qp.terms.sack
                               ? segment.options.sack_count > 0 && take_sacks(segment.options, sender, step)
                               : acknowledged == 0 && in_flight(sender) > 0 && segment.payload_bytes == 0 &&
                                     !has_any(tcp.flags, TcpFlags::Fin) && sender.window == old_window;
    if (acknowledged == 0 && !duplicate && sender.window == old_window) {
        return;
    }
    const bool fast_retransmit = duplicate && take_duplicate(qp, step);
    grant(qp, forced || fast_retransmit, fast_retransmit, step);
    if (acknowledged > 0 || in_flight(sender) == 0) {
        restart_retransmit_timer(qp, step);
    }
    if (in_flight(sender) == 0 && qp.state != TcpState::Established) {
        everything_acknowledged(qp, step);
    }
}

void segments_sent(const SegmentsSent& note, TstormIwarp& qp, Step& step) {
    if (!is_live(qp, step)) {
        return;
    }
    TcpSender& sender = qp.sender;
    const bool was_idle = in_flight(sender) == 0;
    if (note.fin) {
        step.took(Branch::LastPacket);
        fin_sent(qp);
    } else if (!sender.timing && sender.recovery == Recovery::None && note.sent != sender.sent) {
        step.took(Branch::Timed);
        sender.timing = true;
        sender.timed = note.sent;
        sender.timed_at = note.now;
    }
    if (note.after_idle) {
        sender.congestion_window = lesser(sender.congestion_window, qp.terms.initial_window);
    }
    sender.sent = note.sent;
    sender.blocked = note.blocked;
    if (was_idle && (in_flight(sender) > 0 || !qp.timer_runs[raw(StreamTimer::Retransmit)])) {
        restart_retransmit_timer(qp, step);
    }
}

void retransmit_timer_expired(TstormIwarp& qp, Step& step) {
    TcpSender& sender = qp.sender;
    if (sender.retries_used++ >= qp.settings.retries) {
        lose_connection(qp, Cause::ConnectionLost, step);
        return;
    }
    sender.backoff = lesser<u8>(sender.backoff + 1, 31);
    if (!is_synchronized(qp)) {
        order_control(qp, Control::Syn, step);
    } else if (in_flight(sender) == 0) {
        order_control(qp, Control::Probe, step);
    } else {
        if (sender.retries_used == 1) {
            halve_threshold(sender, in_flight(sender), qp.terms.mss);
        }
        // RFC 2018 section 8: the peer may have dropped what it had reported.
        sender.sacked.count = sender.duplicates = 0;
        begin_recovery(sender, Recovery::Timeout, qp.terms.mss, in_flight(sender));
        grant(qp, true, true, step);
    }
    restart_retransmit_timer(qp, step);
}

}  // namespace stormsim::microcode::iwarp::tstorm
