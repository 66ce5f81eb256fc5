// A frame goes whole into the next receive. Without one it is dropped.

#include "models/microcode/datagram/datagram.h"
#include "models/microcode/datagram/formats.h"
#include "models/microcode/iwarp/ustorm/ustorm.h"
#include "models/microcode/personality.h"

namespace stormsim::microcode::datagram {
namespace {

void finish_frame(const InboundDatagram& datagram, bool kept, Step& step) {
    if (!kept) {
        step.took(Branch::Refused);
        step.discard(datagram.frame);
    }
    if (datagram.is_exception) {
        step.send_to(datagram.connection, ExceptionTaken{datagram.range, datagram.is_one_fpdu, kept});
    }
}

/// The function places it, so that it does not count as payload.
void place_frame(const InboundDatagram& datagram, const ReceiveRequest& receive, Step& step) {
    PlacePayload place{.frame = datagram.frame};
    u32 left = datagram.bytes;
    for (u32 sge = 0; left > 0 && sge < kMostReceiveSges; ++sge) {
        step.looped();
        const u32 bytes = lesser(left, receive.sges[sge].bytes);
        place.fragments[place.fragment_count++] = {HostAddress{raw(receive.sges[sge].address)}, bytes};
        left -= bytes;
    }
    step.send_to_function(place);
}

void begin_frame(const InboundDatagram& datagram, UstormIwarp& qp, Step& step) {
    if (!qp.is_datagram || qp.common.state != QpState::Created || qp.srq != SrqNumber::None) {
        finish_frame(datagram, false, step);
        return;
    }
    qp.scratch.datagram = datagram;
    resume_receiving(qp, step);
}

}  // namespace

void steered_frame(const SteeredFrame& steered, UstormIwarp& qp, Step& step) {
    begin_frame({.frame = steered.frame, .bytes = steered.bytes, .form = steered.form}, qp, step);
}

void exception_frame(const ExceptionFrame& exception, UstormIwarp& qp, Step& step) {
    if (exception.partial_buffer != HostAddress{}) {
        step.send(WriteHost{.address = exception.partial_buffer,
                            .bytes = sizeof exception.first,
                            .words = {raw(exception.first)}});
    }
    step.send(ExposeFrame{exception.frame});
    begin_frame({.connection = exception.connection,
                 .range = exception.range,
                 .frame = exception.frame,
                 .bytes = exception.frame_bytes,
                 .form = exception.form,
                 .is_exception = true,
                 .is_one_fpdu = exception.is_one_fpdu},
                qp, step);
}

STORMSIM_SHARED_WORK void resume_receiving(UstormIwarp& qp, Step& step) {
    UstormIwarpScratch& scratch = qp.scratch;
    const InboundDatagram& datagram = scratch.datagram;
    ReceiveRequest& receive = scratch.receive;
    if (personality::posted(qp.ring) > 0 && !personality::load(qp.ring, scratch.prefetch, receive, step)) {
        return;
    }
    if (!receive.loaded) {
        finish_frame(datagram, false, step);
        return;
    }
    const bool fits = datagram.bytes <= lesser(receive.bytes, kLargestRawFrame);
    const Cause cause = receive.cause != Cause::None || fits ? receive.cause : Cause::SendTooLong;
    if (cause == Cause::None) {
        step.took(Branch::Receive);
        place_frame(datagram, receive, step);
    }
    const u16 position = position_in(qp.ring);
    personality::advance(qp.ring, scratch.prefetch);
    Completion& completion = iwarp::ustorm::complete_receive(qp, status_of(cause), step);
    completion.bytes = cause == Cause::None ? datagram.bytes : formats::error_code(cause);
    completion.cause = cause;
    completion.opcode = raw(datagram.form);
    completion.position = position;
    finish_frame(datagram, cause == Cause::None, step);
}

}  // namespace stormsim::microcode::datagram
