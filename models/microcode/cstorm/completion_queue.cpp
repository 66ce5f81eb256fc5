#include "models/microcode/cstorm/cstorm.h"
#include "models/microcode/personality.h"

namespace stormsim::microcode::cstorm {
namespace {

/// Any CQE that the host has not consumed counts, so one that crosses the arming doorbell is not missed.
void notify_if_armed(CstormCq& cq, Step& step) {
    if ((cq.armed_any && cq.producer != cq.consumer) ||
        (cq.armed_solicited && cq.solicited_producer != cq.consumer)) {
        cq.armed_any = cq.armed_solicited = false;
        step.send_to_function(NotifyCq{cq.handle});
    }
}

void fail_cq(CstormCq& cq, AsyncEvent event, Step& step) {
    step.took(Branch::Failed);
    cq.failed = true;
    step.send_to_function(RaiseEvent{cq.handle, event});
}

/// The QP cannot go on without its completions. After an error it has stopped already.
void lose_completion(const Completion& completion, Step& step) {
    step.took(Branch::Ignored);
    if (completion.status == Status::Success) {
        step.send_to(completion.qp,
                     QpFault{.event = AsyncEvent::QpError,
                             .cause = completion.is_receive ? Cause::ReceiveCqFailed : Cause::SendCqFailed});
    }
}

}  // namespace

void complete(const Completion& completion, CstormCq& cq, Step& step) {
    if (!cq.valid || cq.failed) {
        lose_completion(completion, step);
        return;
    }
    if (cq.producer - cq.consumer >= cq.entries) {
        fail_cq(cq, AsyncEvent::CqOverflow, step);
        lose_completion(completion, step);
        return;
    }
    personality::write_cqe(cq, completion, step);
    ++cq.producer;
    if (++cq.slot == cq.entries) {
        cq.slot = 0;
        cq.odd_pass = !cq.odd_pass;
    }
    if (completion.solicited || completion.status != Status::Success) {
        step.took(Branch::Nak);
        cq.solicited_producer = cq.producer;
    }
    notify_if_armed(cq, step);
}

void completion_doorbell(const CompletionDoorbell& doorbell, CstormCq& cq, Step& step) {
    const u32 consumed = doorbell.consumer - cq.consumer;
    if (!cq.valid || consumed > cq.producer - cq.consumer) {
        step.took(Branch::Ignored);
        // An old consumer is harmless, but after one beyond the producer the free slots are unknown.
        if (cq.valid && !cq.failed && static_cast<i32>(doorbell.consumer - cq.producer) > 0) {
            fail_cq(cq, AsyncEvent::CqError, step);
        }
        return;
    }
    if (consumed >= cq.solicited_producer - cq.consumer) {
        cq.solicited_producer = doorbell.consumer;
    }
    cq.consumer = doorbell.consumer;
    cq.armed_any = cq.armed_any || doorbell.arm_any;
    cq.armed_solicited = cq.armed_solicited || doorbell.arm_solicited;
    notify_if_armed(cq, step);
}

void create_cq(const CreateCq& command, CstormCq& cq, Step& step) {
    step.finish_command(command.echo, cq.valid ? CommandResult::WrongState : CommandResult::Success);
    if (!cq.valid) {
        const CqSettings& settings = command.settings;
        cq = {.ring = settings.ring,
              .handle = settings.handle,
              .entries = settings.entries,
              .valid = true,
              .personality = settings.personality};
    }
}

void destroy_cq(const DestroyCq& command, CstormCq& cq, Step& step) {
    step.finish_command(command.echo, cq.valid ? CommandResult::Success : CommandResult::WrongState);
    cq = {};
}

void send_cq_marker(const SendCqMarker& marker, CstormCq& /*cq*/, Step& step) {
    step.send_to(marker.receive_cq, ReceiveCqMarker{{marker.echo}});
}

void receive_cq_marker(const ReceiveCqMarker& marker, CstormCq& /*cq*/, Step& step) {
    step.finish_command(marker.echo);
}

}  // namespace stormsim::microcode::cstorm
