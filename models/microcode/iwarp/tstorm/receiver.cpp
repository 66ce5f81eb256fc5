// Puts the peer's stream in order. A segment that is the next FPDU goes straight on. Any other goes to the
// stream engine, and only what has come back from there and gone on to Ustorm is acknowledged.

#include "models/microcode/iwarp/range_set.h"
#include "models/microcode/iwarp/tstorm/tstorm.h"

namespace stormsim::microcode::iwarp::tstorm {
namespace {

RingRun run_of(const TcpReceiver& receiver, SequenceRange range, u32 skip = 0) {
    return {receiver.ring, receiver.ring_bytes, distance(receiver.first, range.start),
            distance(range.start, range.end), skip};
}

AckState ack_state(TstormIwarp& qp, Urgency urgency) {
    TcpReceiver& receiver = qp.receiver;
    const u32 kept =
        precedes(receiver.framed, receiver.committed) ? distance(receiver.framed, receiver.committed) : 0;
    const u32 room = lesser(qp.settings.receive_window, receiver.ring_bytes - kept);
    const u32 window = lesser<u32>(room >> qp.terms.receive_scale, 0xffff);
    const TcpSequence next = receiver.committed + (receiver.fin_taken ? 1 : 0);
    receiver.edge = later(receiver.edge, receiver.committed + (window << qp.terms.receive_scale));
    if (urgency >= Urgency::Now) {
        receiver.acknowledged = next;
        receiver.unacknowledged_segments = 0;
    }
    return {next, receiver.recent_timestamp, static_cast<u16>(window), urgency};
}

/// RFC 2018 section 4: the island that grew last comes first. Its neighbours below, then above, follow.
void send_ack(TstormIwarp& qp, Urgency urgency, Step& step) {
    const TcpReceiver::Islands& islands = qp.receiver.islands;
    const u32 blocks = qp.terms.sack ? lesser(islands.count, kSentSackBlocks) : 0;
    auto& ack =
        step.start<UstormAck>(size_with(&StreamAck::sacks, blocks * static_cast<u32>(sizeof(SequenceRange))));
    ack.state = ack_state(qp, urgency);
    ack.state.sack_count = static_cast<u8>(blocks);
    u32 newest = 0;
    for (; blocks > 0 && newest + 1 < islands.count &&
           !precedes(qp.receiver.newest, islands.ranges[newest].end);
         ++newest) {
        step.copied(1);
    }
    for (u32 block = 0; block < blocks; ++block) {
        step.copied(1);
        ack.sacks[block] = islands.ranges[block <= newest ? newest - block : block];
    }
}

/// Counts a segment that came in order. The timer is left running when an ACK goes, so that a steady stream
/// sets it seldom; an ACK may therefore come earlier than its delay.
Urgency count_segment(const TcpHeaders& tcp, TstormIwarp& qp, Step& step) {
    TcpReceiver& receiver = qp.receiver;
    const TcpSettings& settings = qp.settings;
    if (++receiver.unacknowledged_segments >= settings.ack_interval ||
        (settings.ack_on_push && has_any(tcp.flags, TcpFlags::Psh)) ||
        distance(receiver.acknowledged, receiver.expected) >=
            distance(receiver.acknowledged, receiver.edge) / 2) {
        step.took(Branch::Responding);
        return Urgency::Now;
    }
    if (!qp.timer_runs[raw(StreamTimer::DelayedAck)]) {
        start_timer(qp, StreamTimer::DelayedAck, settings.ack_delay, step);
    }
    return Urgency::Later;
}

void spill(const SegmentArrived& segment, SequenceRange range, TstormIwarp& qp, Step& step) {
    step.took(Branch::Spilled);
    if (qp.mode == StreamMode::Discarding) {
        step.discard(segment.frame);
    } else {
        step.send(SpillSegment{run_of(qp.receiver, range, distance(segment.tcp.sequence, range.start)),
                               segment.frame});
    }
}

/// Whether the segment is whole FPDUs, all new and within the window, that follow the last one framed.
bool is_next_whole(const SegmentArrived& segment, SequenceRange range, const TcpReceiver& receiver) {
    return segment.alignment != Alignment::Partial && segment.tcp.sequence == receiver.framed &&
           range.start == receiver.framed && distance(range.start, range.end) == segment.payload_bytes;
}

/// Returns the ACK that is still owed.
Urgency take_in_order(const SegmentArrived& segment, SequenceRange range, TstormIwarp& qp, Step& step) {
    TcpReceiver& receiver = qp.receiver;
    receiver.peer_aligns = segment.alignment == Alignment::OneFpdu;
    const bool aligned = is_next_whole(segment, range, receiver) && takes_fpdus(qp) && !receiver.reading_ring;
    const bool had_gap = reach(range.end, receiver, step);
    const Urgency urgency =
        had_gap || qp.mode == StreamMode::Startup ? Urgency::Now : count_segment(segment.tcp, qp, step);
    if (!aligned) {
        spill(segment, range, qp, step);
        if (qp.mode == StreamMode::Startup) {
            mark(qp, Milestone::StartupData, step).detail = distance(receiver.first, receiver.expected);
        }
        return urgency;
    }
    receiver.framed = receiver.needed = range.end;
    if (segment.alignment == Alignment::WholeFpdus || receiver.in_engine > 0) {
        step.took(Branch::Waiting);
        deframe(qp, segment.frame, range, step);
        return urgency;
    }
    // Xstorm hears of the end of each message, so that an answer to it can carry the acknowledgement.
    receiver.committed = range.end;
    const bool carries_ack = !had_gap && (urgency == Urgency::Now || segment.fpdu.header.last());
    take_fpdu(segment.fpdu, segment.verdict, segment.frame, carries_ack ? ack_state(qp, urgency) : AckState{},
              qp, step);
    return had_gap || qp.mode == StreamMode::Discarding ? Urgency::Now : Urgency::None;
}

/// While the stream engine has a connection's bytes, later ones must follow them, and it would never run dry.
/// So segments that could go the direct way wait until it has.
void steer(TcpReceiver& receiver, Step& step) {
    if (const bool hold = receiver.in_engine > 0 && receiver.peer_aligns; hold != receiver.holding) {
        receiver.holding = hold;
        step.send(HoldSegments{hold});
    }
}

}  // namespace

void deframe(TstormIwarp& qp, FrameHandle frame, SequenceRange range, Step& step) {
    TcpReceiver& receiver = qp.receiver;
    if (receiver.in_engine++ == 0) {
        receiver.target = receiver.expected;
    }
    step.send(Deframe{run_of(receiver, range), frame,
                      qp.ddp.framing.after(distance(qp.ddp.origin, range.start)),
                      frame == FrameHandle::None ? distance(range.start, receiver.needed) : 0});
}

bool reach(TcpSequence end, TcpReceiver& receiver, Step& step) {
    receiver.expected = end;
    if (receiver.islands.count == 0) {
        return false;
    }
    step.took(Branch::Refilled);
    cut_before(receiver.islands, end, step);
    if (receiver.islands.count > 0 && receiver.islands.ranges[0].start == end) {
        receiver.expected = receiver.islands.ranges[0].end;
        remove_ranges(receiver.islands, 0, 1, step);
    }
    return true;
}

void conclude(TstormIwarp& qp, Urgency urgency, Step& step) {
    TcpReceiver& receiver = qp.receiver;
    frame_spilled(qp, step);
    steer(receiver, step);
    if (receiver.in_engine > 0 || qp.state == TcpState::Closed) {
        return;
    }
    if (qp.mode == StreamMode::Discarding) {
        receiver.framed = receiver.expected;
    }
    const bool awaits_host = receiver.host_repairs && receiver.framed != receiver.expected;
    receiver.committed =
        awaits_host && receiver.peer_aligns ? later(receiver.committed, receiver.framed) : receiver.expected;
    if (receiver.reset_waits) {
        lose_connection(qp, Cause::ConnectionReset, step);
    } else if (receiver.has_fin && !receiver.fin_taken && receiver.expected == receiver.fin && !awaits_host) {
        take_fin(qp, step);
    } else if (urgency != Urgency::None) {
        send_ack(qp, urgency, step);
    }
}

void acknowledge(TstormIwarp& qp, Urgency urgency, Step& step) {
    if (qp.receiver.in_engine == 0 && qp.state != TcpState::Closed) {
        send_ack(qp, urgency, step);
    }
}

void frame_spilled(TstormIwarp& qp, Step& step) {
    TcpReceiver& receiver = qp.receiver;
    if (receiver.framed != receiver.expected && takes_fpdus(qp) && !receiver.reading_ring &&
        !receiver.host_repairs && !precedes(receiver.expected, receiver.needed)) {
        step.took(Branch::Decoded);
        receiver.reading_ring = true;
        deframe(qp, FrameHandle::None, {receiver.framed, receiver.expected}, step);
    }
}

void take_payload(const SegmentArrived& segment, TstormIwarp& qp, Step& step) {
    TcpReceiver& receiver = qp.receiver;
    if (receiver.host_repairs) {
        step.took(Branch::OtherPersonality);
    }
    const TcpSequence end = segment.tcp.sequence + segment.payload_bytes;
    if (has_any(segment.tcp.flags, TcpFlags::Fin) && !receiver.has_fin && !precedes(receiver.edge, end)) {
        receiver.has_fin = true;
        receiver.fin = end;
    }
    const SequenceRange range{later(segment.tcp.sequence, receiver.expected),
                              earlier(end, receiver.has_fin ? receiver.fin : receiver.edge)};
    const bool has_bytes = precedes(range.start, range.end);
    Urgency urgency = Urgency::Duplicate;
    const bool in_order = range.start == receiver.expected;
    if (!has_bytes || (!in_order && qp.settings.drops_out_of_order)) {
        // The peer may be sending again what we would not acknowledge.
        receiver.peer_aligns = receiver.peer_aligns && !receiver.host_repairs;
        step.discard(segment.frame);
    } else if (receiver.host_repairs && takes_fpdus(qp) &&
               (host_has_bytes(receiver) || !is_next_whole(segment, range, receiver))) {
        leave_to_host(segment, range, qp, step);
        return;
    } else if (in_order) {
        step.took(Branch::Receive);
        urgency = take_in_order(segment, range, qp, step);
    } else if (add_range(receiver.islands, range, step)) {
        receiver.newest = range.start;
        spill(segment, range, qp, step);
    } else {
        step.discard(segment.frame);
    }
    conclude(qp, urgency, step);
}

void deframed(const Deframed& report, TstormIwarp& qp, Step& step) {
    TcpReceiver& receiver = qp.receiver;
    if (!is_live(qp, step) || receiver.in_engine == 0) {
        return;
    }
    if (report.unreadable) {
        terminate(qp, {.cause = Cause::QpCatastrophic}, step);
    }
    if (report.from_ring) {
        receiver.reading_ring = false;
        receiver.framed = receiver.first + report.framed;
        receiver.needed = receiver.first + report.needed;
    }
    frame_spilled(qp, step);
    if (--receiver.in_engine == 0) {
        conclude(qp, receiver.islands.count > 0 ? Urgency::Duplicate : Urgency::Now, step);
    } else if (!precedes(receiver.first + report.examined, receiver.target) && qp.state != TcpState::Closed) {
        // Any less than had arrived at some instant would look like another loss to the sender.
        step.took(Branch::Responding);
        receiver.committed = receiver.target;
        receiver.target = receiver.expected;
        send_ack(qp, Urgency::Now, step);
    }
}

}  // namespace stormsim::microcode::iwarp::tstorm
