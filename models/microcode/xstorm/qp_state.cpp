#include "models/microcode/personality.h"
#include "models/microcode/qp_common.h"
#include "models/microcode/xstorm/xstorm.h"

namespace stormsim::microcode::xstorm {

void create_qp(const XstormCreateQp& command, XstormQp& qp, Step& step) {
    const QpSettings& settings = command.settings;
    create(qp.common, settings);
    qp.handle = settings.handle;
    qp.send_cq = settings.send_cq;
    qp.receive_cq = settings.receive_cq;
    qp.requester.ring =
        personality::make_ring(settings.personality, settings.send_ring, settings.send_ring_bytes);
    qp.requester.rights = settings.rights;
    qp.responder.reads.ring = settings.inbound_reads;
    step.send(ResetSchedule{});
    step.finish_command(command.echo);
}

void connect_qp(const XstormConnectQp& command, XstormQp& qp, Step& step) {
    const ConnectionSettings& settings = command.settings;
    connect(qp.common, settings);
    qp.route = settings.route;
    qp.requester.first_psn = qp.requester.furthest = settings.send_psn;
    qp.requester.ack_interval = settings.ack_interval;
    qp.requester.read_limit = settings.outbound_read_limit;
    qp.responder.read_limit = settings.inbound_read_limit;
    qp.responder.queued_until = settings.receive_psn;
    if (has_requests(qp)) {
        step.send(WantTurn{});
    }
    step.finish_command(command.echo);
}

// Packets in the builder may still have to fetch their payload, and a CQE or an event can overtake those
// reads. The marker waits for them, because the host will take the buffers back.
void stop_qp(const XstormStopQp& marker, XstormQp& qp, Step& step) {
    qp.scratch.marker = static_cast<const StopMarker&>(marker);
    step.send(RetireKeys{});
}

// After a fault the responder still sends what it owes, since that ends with the NAK which explains it.
// The host's command ends the peer's access at once.
// Here the marker's status is that of the last request that it counts as finished.
void finish_stopping(const KeysRetired& /*reply*/, XstormQp& qp, Step& step) {
    const StopMarker& marker = qp.scratch.marker;
    if (marker.cause != StopCause::Destroy && qp.common.state != QpState::Error) {
        qp.common.state = QpState::Error;
        if (marker.status != Status::Success) {
            step.took(Branch::Nak);
            step.send_to(
                qp.send_cq,
                Completion{.qp_handle = qp.handle, .finished = marker.finished, .status = marker.status});
        }
        personality::seek(qp.requester.ring, qp.scratch.prefetch, marker.finished, 0);
        flush_requests(qp, step);
    }
    if (marker.cause == StopCause::Command) {
        abandon_reads(qp.responder);
    }
    if (marker.event != AsyncEvent::None) {
        step.took(Branch::Refused);
        step.send_to_function(RaiseEvent{qp.handle, marker.event, marker.event_cause});
    }
    if (marker.cause != StopCause::Fault) {
        step.send_to(qp.send_cq, SendCqMarker{marker.echo, qp.receive_cq});
    }
    if (marker.cause == StopCause::Destroy) {
        destroy(qp, step);
    }
}

}  // namespace stormsim::microcode::xstorm
