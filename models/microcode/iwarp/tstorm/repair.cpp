// Where the host repairs FPDUs. Segments that cannot go the direct way go to its exception queue, and count
// as received once that has kept them. The host loops whole FPDUs back. A peer that aligns its FPDUs gets no
// ACK until the host has caught up, or it would never get back to the direct way.
// `needed` is the end of the furthest segment that the host was offered. The host may use bytes of it that we
// do not count, such as those beyond a gap for which we had no room.

#include "models/microcode/iwarp/range_set.h"
#include "models/microcode/iwarp/tstorm/tstorm.h"

namespace stormsim::microcode::iwarp::tstorm {

void leave_to_host(const SegmentArrived& segment, SequenceRange range, TstormIwarp& qp, Step& step) {
    step.took(Branch::Spilled);
    TcpReceiver& receiver = qp.receiver;
    if (qp.hosting.exception_qp >= kMostQps) {
        step.discard(segment.frame);
        return;
    }
    const bool tagged = segment.options.headers_and_tag % 2 != 0;
    const u32 headers = segment.options.headers_and_tag - (tagged ? 1U : 0U);
    const FrameForm form = FrameForm::Datagram | FrameForm::Tcp |
                           (qp.is_ipv4 ? FrameForm::Ipv4 : FrameForm::Ipv6) |
                           (tagged ? FrameForm::Tagged : FrameForm{});
    step.send_to(
        ObjectType::IwarpQp, qp.hosting.exception_qp,
        ExceptionFrame{.connection = step.object(),
                       .partial_buffer = host_has_bytes(receiver) ? HostAddress{} : qp.hosting.partial_buffer,
                       .first = receiver.framed,
                       .frame = segment.frame,
                       .range = range,
                       .is_one_fpdu = segment.alignment == Alignment::OneFpdu,
                       .form = form,
                       .frame_bytes = headers + segment.payload_bytes});
    receiver.needed = later(receiver.needed, segment.tcp.sequence + segment.payload_bytes);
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
        segment.payload_bytes == 0) {
        step.discard(segment.frame);
        return;
    }
    if (segment.alignment == Alignment::Partial) {  // The host's buffers cannot hold the FPDU
        step.discard(segment.frame);
        terminate(qp, {.cause = Cause::BadSegmentSize, .nuance = Nuance::TooLong}, step);
        conclude(qp, Urgency::Now, step);
        return;
    }
    receiver.framed = range.end;
    receiver.needed = later(receiver.needed, range.end);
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
