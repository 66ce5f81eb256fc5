// How the driver answers a QP's events. The chip leaves Terminates and flushes to it, and software above is
// to see what it would with a chip that does them itself.

#include <algorithm>

#include "testbenches/host/i40iw/qp_control.h"
#include "testbenches/host/i40iw/terminate_message.h"

namespace stormsim::i40iw {

void QpControl::take(const u8* aeqe, const EventRow& meaning) {
    const u32 index = Aeqe::number.get(aeqe);
    Qp* const qp = find(index);
    if (qp == nullptr || qp->handle != Aeqe::handle.get(aeqe)) {
        return;
    }
    DeviceEvent event{.event = meaning.event,
                      .handle = qp->handle,
                      .cause = meaning.cause,
                      .vendor_code = raw(meaning.code)};
    switch (meaning.event) {
        case AsyncEvent::QpError: fail(index, *qp, aeqe, meaning, event); break;
        case AsyncEvent::TerminateReceived:
            event.detail = record_terminate(index, aeqe);
            if (!std::exchange(qp->terminating, true)) {
                qp->send_failure = Cause::RemoteTermination;
                terminate(index, cqp::TerminateAction::FinOnly);
            }
            host_.sink.event_raised(event);
            break;
        case AsyncEvent::TerminateSent:
            if (std::exchange(qp->owes_fin, false)) {
                terminate(index, cqp::TerminateAction::FinOnly);
            }
            break;
        case AsyncEvent::Closed: report_after_flush(index, *qp, event); break;
        case AsyncEvent::PeerClosed:  // The chip answers the FIN
        case AsyncEvent::ResetSent: break;
        default: host_.sink.event_raised(event);
    }
}

void QpControl::fail(u32 index, Qp& qp, const u8* aeqe, const EventRow& meaning, const DeviceEvent& event) {
    const Cause cause = meaning.cause;
    const bool fails_request = status_of(cause) != Status::Flushed;
    const bool of_receive = fails_request && is_receive_source(meaning.source);
    const bool of_send = fails_request && is_send_source(meaning.source);
    const bool is_first = !std::exchange(qp.terminating, true) && !qp.flushed;
    if (is_first && of_receive) {
        qp.receive_failure = cause;
    } else if (is_first && (of_send || meaning.source == EventSource::OwnRead ||
                            cause == Cause::ConnectionLost || cause == Cause::QpCatastrophic)) {
        qp.send_failure = cause;
    }
    if (Aeqe::iwarp_state.get(aeqe) == raw(cqp::IwarpState::Error)) {
        report_after_flush(index, qp, event);
        return;
    }
    if (is_first) {
        const Frame frame = frame_of(index, aeqe);
        const std::span<const u8> fpdu = fpdu_in(frame);
        const TerminateCode code =
            qp.vendor_codes ? intel_terminate_code(meaning.code, fpdu) : facts_of(cause).terminate_code;
        qp.owes_fin = true;
        terminate(index, cqp::TerminateAction::TerminateOnly, terminate_payload(code, fpdu));
    }
    // What a completion tells needs no event. A flush may have none for a receive of an SRQ.
    if (!is_first || !(of_send || (of_receive && !qp.has_srq))) {
        host_.sink.event_raised(event);
    }
}

QpControl::Frame QpControl::frame_of(u32 index, const u8* aeqe) const {
    Frame frame{};
    if (Aeqe::q2_data.get(aeqe) != 0) {
        host_.memory.load(q2_of(index) + cqp::kQ2FrameOffset, frame);
    }
    return frame;
}

/// Returns its control word.
u32 QpControl::record_terminate(u32 index, const u8* aeqe) {
    const Frame frame = frame_of(index, aeqe);
    const std::span<const u8> fpdu = fpdu_in(frame);
    const auto payload =
        fpdu.subspan(lesser<std::size_t>(fpdu.size(), kMpaLengthBytes + kUntaggedHeaderBytes));
    TerminateRecord record{.bytes = lesser<u64>(payload.size(), kMostTerminateBytes)};
    auto* const bytes = reinterpret_cast<u8*>(&record);
    std::copy_n(payload.begin(), record.bytes, bytes);
    host_.memory.store(terminates_ + index * sizeof record, {bytes, sizeof record});
    return BitField<ByteOrder::Big, u32, 0>::get(bytes);
}

void QpControl::report_after_flush(u32 index, Qp& qp, const DeviceEvent& event) {
    flush(index, qp);
    control_.after_all([this, event] { host_.sink.event_raised(event); });
}

}  // namespace stormsim::i40iw
