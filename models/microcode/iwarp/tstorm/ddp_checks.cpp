// The form and order of the peer's FPDUs (RFC 5041 section 7, RFC 5040 section 7). Keys are Ustorm's matter.

#include "models/microcode/iwarp/rdmap_payloads.h"
#include "models/microcode/iwarp/tstorm/tstorm.h"

namespace stormsim::microcode::iwarp::tstorm {
namespace {

constexpr u32 kTerminateControlBytes = 4;

/// Over TCP no message can come early. A number ahead is a gap, and one behind is out of range.
Cause judge_msn(u32 msn, u32 expected, Cause gap, Cause out_of_range) {
    return msn == expected ? Cause::None : (static_cast<i32>(msn - expected) > 0 ? gap : out_of_range);
}

Cause judge_send(const DdpHeader& header, const DdpReceiver& ddp) {
    if (ddp.send_open && header.msn == ddp.send_msn + 1) {
        return Cause::NoLastBit;
    }
    const Cause cause = judge_msn(header.msn, ddp.send_msn, Cause::SendMsnGap, Cause::SendMsnRange);
    return cause == Cause::None && header.message_offset != ddp.send_offset ? Cause::BadMessageOffset : cause;
}

Cause judge_read(const FpduView& fpdu, const DdpReceiver& ddp) {
    const DdpHeader& header = fpdu.header;
    if (header.payload_bytes() != kReadRequestBytes) {
        return Cause::BadSegmentSize;
    }
    if (header.message_offset != 0 || decode_read_request(fpdu.words).source.bytes > kMostMessageBytes) {
        return Cause::BadReadRequest;
    }
    return judge_msn(header.msn, ddp.read_msn, Cause::ReadMsnGap, Cause::ReadMsnRange);
}

Cause judge(const FpduView& fpdu, const DdpReceiver& ddp, Step& step) {
    const DdpHeader& header = fpdu.header;
    const RdmapOpcode opcode = header.opcode();
    if (header.ulpdu_bytes < header.bytes()) {
        return Cause::BadSegmentSize;
    }
    if (header.ddp_version() != ddp.version) {
        return header.tagged() ? Cause::TaggedDdpVersion : Cause::UntaggedDdpVersion;
    }
    if (header.rdmap_version() != ddp.version) {
        return Cause::RdmapVersion;
    }
    if (opcode > RdmapOpcode::Terminate || is_tagged(opcode) != header.tagged()) {
        return Cause::UnexpectedOpcode;
    }
    if (header.tagged()) {
        return Cause::None;
    }
    if (header.queue != ddp_header(opcode, ddp.version).queue) {
        return Cause::BadQueueNumber;
    }
    if (is_send(opcode)) {
        step.took(Branch::Send);
        return judge_send(header, ddp);
    }
    step.took(Branch::Read);
    if (!header.last()) {
        return Cause::NoLastBit;
    }
    if (opcode == RdmapOpcode::ReadRequest) {
        return judge_read(fpdu, ddp);
    }
    return header.payload_bytes() < kTerminateControlBytes ? Cause::BadSegmentSize : Cause::None;
}

void refuse(const DdpHeader& header, Cause cause, TstormIwarp& qp, Step& step) {
    // After an error of MPA's the header cannot be trusted, and a short one is not all there.
    const bool has_header = layer_of(facts_of(cause).terminate_code) != TerminateLayer::Llp &&
                            header.ulpdu_bytes >= header.bytes();
    const bool too_long = cause == Cause::BadSegmentSize && header.payload_bytes() > kReadRequestBytes;
    terminate(qp,
              {.header = header,
               .cause = cause,
               .has_header = has_header,
               .resets = cause == Cause::BadClose,
               .nuance = too_long ? Nuance::TooLong : Nuance::None,
               .origin = has_header ? origin_of(header) : Origin::None},
              step);
}

void pass_on(const FpduView& fpdu, FrameHandle frame, const AckState& ack, DdpReceiver& ddp, Step& step) {
    const DdpHeader& header = fpdu.header;
    if (header.opcode() == RdmapOpcode::ReadRequest) {
        step.discard(frame);
        PeerRead read = decode_read_request(fpdu.words);
        read.msn = ddp.read_msn++;
        step.send(InboundFpdu{header, ack, FrameHandle::None, read});
        return;
    }
    if (header.payload_bytes() == 0) {
        step.discard(frame);
        frame = FrameHandle::None;
    }
    if (header.opcode() == RdmapOpcode::Write) {
        ddp.write_open = !header.last();
    } else if (!header.tagged()) {
        ddp.send_open = !header.last();
        ddp.send_offset = header.last() ? 0 : ddp.send_offset + header.payload_bytes();
        ddp.send_msn += header.last() ? 1 : 0;
        // The ready-to-receive Send is MPA's own, and takes none of the application's receives.
        if (ddp.awaits_first && ddp.rtr == Rtr::Send && header.last() && frame == FrameHandle::None) {
            step.start<UstormAck>(size_with(&StreamAck::sacks, 0)).state = ack;
            return;
        }
    }
    auto& inbound = step.start<InboundFpdu>(size_with(&InboundFpdu::read, 0));
    inbound.header = header;
    inbound.ack = ack;
    inbound.frame = frame;
}

/// The response to our ready-to-receive Read may cross a close. Ustorm knows whether one is due.
bool may_follow_close(const DdpHeader& header, const DdpReceiver& ddp) {
    return ddp.rtr == Rtr::Read && header.opcode() == RdmapOpcode::ReadResponse &&
           header.payload_bytes() == 0;
}

}  // namespace

void take_fpdu(const FpduView& fpdu, FpduVerdict verdict, FrameHandle frame, const AckState& ack,
               TstormIwarp& qp, Step& step) {
    Cause cause = verdict == FpduVerdict::BadCrc ? Cause::BadCrc : Cause::BadMarker;
    if (verdict == FpduVerdict::Good) {
        cause = judge(fpdu, qp.ddp, step);
    }
    if (cause == Cause::None && fpdu.header.opcode() == RdmapOpcode::Terminate) {
        step.discard(frame);
        take_terminate(fpdu, qp, step);
    } else if (cause != Cause::None ||
               (qp.mode == StreamMode::Closing && !may_follow_close(fpdu.header, qp.ddp))) {
        step.discard(frame);
        refuse(fpdu.header, qp.mode == StreamMode::Closing ? Cause::BadClose : cause, qp, step);
    } else {
        pass_on(fpdu, frame, ack, qp.ddp, step);
        if (qp.ddp.awaits_first) {
            qp.ddp.awaits_first = false;
            mark(qp, Milestone::FirstFpdu, step);
        }
    }
}

void fpdu_framed(const FpduFramed& framed, TstormIwarp& qp, Step& step) {
    if (!is_live(qp, step) || qp.mode == StreamMode::Discarding) {
        step.discard(framed.frame);
    } else {
        take_fpdu(framed.fpdu, framed.verdict, framed.frame, {}, qp, step);
    }
}

}  // namespace stormsim::microcode::iwarp::tstorm
