// Tstorm owns a QP's state. Each change that it accepts travels on through Ustorm and Xstorm.

#include "models/microcode/qp_common.h"
#include "models/microcode/tstorm/tstorm.h"

namespace stormsim::microcode::tstorm {
namespace {

void stop(TstormQp& qp, StopMarker marker, Step& step) {
    step.took(Branch::Failed);
    stop_timer(qp.requester, step);
    qp.common.state = QpState::Error;
    marker.finished = qp.requester.retired;
    step.send(UstormStopQp{marker});
}

bool admit(bool allowed, Echo echo, Step& step) {
    if (!allowed) {
        step.took(Branch::Refused);
        step.finish_command(echo, CommandResult::WrongState);
    }
    return allowed;
}

}  // namespace

void create_qp(const TstormCreateQp& command, TstormQp& qp, Step& step) {
    if (admit(qp.common.state == QpState::Free, command.echo, step)) {
        create(qp.common, command.settings);
        qp.requester.requests.ring = command.settings.sent_requests;
        step.send(UstormCreateQp{command});
    }
}

void connect_qp(const TstormConnectQp& command, TstormQp& qp, Step& step) {
    if (!admit(qp.common.state == QpState::Created, command.echo, step)) {
        return;
    }
    const ConnectionSettings& settings = command.settings;
    connect(qp.common, settings);
    qp.peer = settings.route.ip;
    qp.responder.expected = settings.receive_psn;
    qp.requester.unacknowledged = settings.send_psn;
    qp.requester.ack_timeout_microseconds = settings.ack_timeout_microseconds;
    qp.requester.retries = settings.retries;
    qp.requester.rnr_retries = settings.rnr_retries;
    step.send(UstormConnectQp{command});
}

void stop_qp(const TstormStopQp& command, TstormQp& qp, Step& step) {
    if (!admit(qp.common.state != QpState::Free, command.echo, step)) {
        return;
    }
    stop(qp, command, step);
    if (command.cause == StopCause::Destroy) {
        destroy(qp, step);
    }
}

void qp_fault(const QpFault& fault, TstormQp& qp, Step& step) {
    if (is_current(qp.common, step)) {
        stop(qp,
             {.cause = StopCause::Fault,
              .status = fault.status,
              .event = fault.event,
              .event_cause = fault.cause},
             step);
    }
}

void fail(TstormQp& qp, Status status, Step& step) {
    stop(qp, {.cause = StopCause::Fault, .status = status}, step);
}

}  // namespace stormsim::microcode::tstorm
