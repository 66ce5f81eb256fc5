// Where the host repairs FPDUs. Segments that cannot go the direct way go to its exception queue, and count
// as received once that has kept them. The host loops whole FPDUs back. A peer that aligns its FPDUs gets no
// ACK until the host has caught up, or it would never get back to the direct way.

#include "models/microcode/iwarp/range_set.h"
#include "models/microcode/iwarp/tstorm/tstorm.h"

namespace stormsim::microcode::iwarp::tstorm {

void leave_to_host(const SegmentArrived& segment, SequenceRange range, TstormIwarp& qp, Step& step) {
    step.took(Branch::Spilled);
    TcpReceiver& receiver = qp.receiver;
    step.send_to(
        ObjectType::IwarpQp, qp.hosting.exception_qp,
        ExceptionFrame{.connection = step.object(),
                       .partial_buffer = host_has_bytes(receiver) ? HostAddress{} : qp.hosting.partial_buffer,
                       .first = receiver.framed,
                       .frame = segment.frame,
                       .range = range,
                       .is_one_fpdu = segment.alignment == Alignment::OneFpdu});
    ++receiver.with_host;
}

void exception_taken(const ExceptionTaken& answer, TstormIwarp& qp, Step& step) {
    TcpReceiver& receiver = qp.receiver;
    if (!is_live(qp, step) || receiver.with_host == 0) {
        return;
    }
    --receiver.with_host;
    const SequenceRange range{later(answer.range.start, receiver.expected), answer.range.end};
    Urgency urgency = Urgency::Duplicate;
    if (!answer.kept || !precedes(range.start, range.end)) {
        step.took(Branch::Refused);
    } else if (range.start == receiver.expected) {
        step.took(Branch::Receive);
        reach(range.end, receiver, step);
        receiver.peer_aligns = answer.is_one_fpdu;
        urgency = answer.is_one_fpdu ? Urgency::None : Urgency::Now;
    } else if (add_range(receiver.islands, range, step)) {
        receiver.newest = range.start;
    }
    conclude(qp, urgency, step);
}

void take_repaired(const SegmentArrived& segment, TstormIwarp& qp, Step& step) {
    step.took(Branch::Refilled);
    TcpReceiver& receiver = qp.receiver;
    const SequenceRange range{segment.tcp.sequence, segment.tcp.sequence + segment.payload_bytes};
    if (!receiver.host_repairs || !takes_fpdus(qp) || range.start != receiver.framed ||
        segment.alignment == Alignment::Partial) {
        step.discard(segment.frame);
        return;
    }
    receiver.framed = receiver.needed = range.end;
    // The host may have kept a segment for whose gap we had no room.
    if (precedes(receiver.expected, range.end)) {
        reach(range.end, receiver, step);
    }
    if (segment.alignment == Alignment::WholeFpdus || receiver.in_engine > 0) {
        deframe(qp, segment.frame, range, step);
    } else {
        take_fpdu(segment.fpdu, segment.verdict, segment.frame, {}, qp, step);
    }
    const bool caught_up = receiver.framed == receiver.expected || qp.mode == StreamMode::Discarding;
    conclude(qp, caught_up ? Urgency::Now : Urgency::None, step);
}

}  // namespace stormsim::microcode::iwarp::tstorm
