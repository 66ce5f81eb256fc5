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

}  // namespace

void complete(const Completion& completion, CstormCq& cq, Step& step) {
    if (!cq.valid || cq.overflowed) {
        step.took(Branch::Ignored);
        return;
    }
    if (cq.producer - cq.consumer >= cq.entries) {
        step.took(Branch::Failed);
        cq.overflowed = true;
        step.send_to_function(RaiseEvent{cq.handle, AsyncEvent::CqOverflow});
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
