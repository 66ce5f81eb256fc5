#include "models/microcode/personality.h"
#include "models/microcode/qp_common.h"
#include "models/microcode/ustorm/ustorm.h"

namespace stormsim::microcode::ustorm {
namespace {

/// Reports the requests that succeeded, and returns the status of the one that failed. Xstorm reports that
/// one, because its payload may still have to be fetched.
Status settle_requests(const StopMarker& marker, UstormQp& qp, Step& step) {
    if (qp.requester.failed) {
        return Status::Success;
    }
    if (marker.status != Status::Success) {
        step.took(Branch::Failed);
        qp.requester.reported = marker.finished + 1;
    } else if (marker.finished != qp.requester.reported) {
        // Unsignalled requests that succeeded would otherwise be counted into the flush.
        complete_requests(qp, marker.finished, Status::Success, step);
    }
    return marker.status;
}

}  // namespace

void create_qp(const UstormCreateQp& command, UstormQp& qp, Step& step) {
    const QpSettings& settings = command.settings;
    create(qp.common, settings);
    qp.handle = settings.handle;
    qp.send_cq = settings.send_cq;
    qp.receive_cq = settings.receive_cq;
    qp.srq = settings.srq;
    qp.responder.ring =
        personality::make_ring(settings.personality, settings.receive_ring, settings.receive_ring_bytes);
    qp.requester.reads.ring = settings.outbound_reads;
    step.send(XstormCreateQp{command});
}

void connect_qp(const UstormConnectQp& command, UstormQp& qp, Step& step) {
    connect(qp.common, command.settings);
    qp.responder.committed = previous(command.settings.receive_psn);
    qp.responder.rnr_timer_code = command.settings.rnr_timer_code;
    step.send(XstormConnectQp{command});
}

void stop_qp(const UstormStopQp& marker, UstormQp& qp, Step& step) {
    XstormStopQp onward{marker};
    if (marker.cause != StopCause::Destroy && qp.common.state != QpState::Error) {
        qp.common.state = QpState::Error;
        onward.status = settle_requests(marker, qp, step);
        flush_receives(qp, step);
    }
    onward.finished = qp.requester.reported;
    step.send(onward);
    if (marker.cause == StopCause::Destroy) {
        destroy(qp, step);
    }
}

}  // namespace stormsim::microcode::ustorm
