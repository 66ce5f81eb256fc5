#include "models/microcode/cstorm/cq_state.h"
#include "models/microcode/cstorm/cstorm.h"
#include "models/microcode/personality.h"

namespace stormsim::microcode::cstorm {
namespace {

/// No CQE is announced twice: a program may arm again before it polls, and expect a new CQE with each event.
void notify_if_armed(CstormCq& cq, Step& step) {
    if ((cq.armed_any || cq.armed_solicited) && cq.watermark != cq.producer && take_arming(cq)) {
        cq.watermark = cq.producer;
        cq.solicited_producer = cq.consumer;
        step.send_to_function(NotifyCq{cq.handle});
    }
}

/// After an error the QP has stopped already.
void lose_completion(const Completion& completion, Step& step) {
    step.took(Branch::Ignored);
    if (completion.status == Status::Success) {
        fail_qp(completion.qp, completion.is_receive, step);
    }
}

template <auto WriteCqe>
void complete_with(const Completion& completion, CstormCq& cq, Step& step) {
    if (!cq.valid || cq.failed) {
        lose_completion(completion, step);
        return;
    }
    if (cq.producer - cq.consumer >= cq.entries) {
        fail_cq(cq, AsyncEvent::CqOverflow, step);
        lose_completion(completion, step);
        return;
    }
    WriteCqe(cq, completion, step);
    move_producer(cq, completion.solicited || completion.status != Status::Success, step);
    notify_if_armed(cq, step);
}

}  // namespace

void complete_for_qed(const Completion& completion, CstormCq& cq, Step& step) {
    complete_with<personality::Qed::write_cqe>(completion, cq, step);
}

void complete_for_everest(const Completion& completion, CstormCq& cq, Step& step) {
    step.took(Branch::OtherPersonality);
    complete_with<personality::Everest::write_cqe>(completion, cq, step);
}

void complete_for_any(const Completion& completion, CstormCq& cq, Step& step) {
    step.took(Branch::LaterPersonality);
    if (cq.shadowed && !cq.failed) {
        personality::complete_shadowed(completion, cq, step);
    } else {
        complete_with<personality::write_cqe>(completion, cq, step);
    }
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
    move_consumer(cq, doorbell.consumer);
    if (doorbell.arm_any) {
        cq.armed_any = true;
    }
    if (doorbell.arm_solicited) {
        cq.armed_solicited = true;
    }
    notify_if_armed(cq, step);
}

void count_doorbell(const CqCountDoorbell& doorbell, CstormCq& cq, Step& step) {
    completion_doorbell({cq.consumer + doorbell.count, doorbell.arm_any, doorbell.arm_solicited}, cq, step);
}

void create_cq(const CreateCq& command, CstormCq& cq, Step& step) {
    step.finish_command(command.echo, exists(cq) ? CommandResult::WrongState : CommandResult::Success);
    if (!exists(cq)) {
        const CqSettings& settings = command.settings;
        cq = {.ring = settings.ring,
              .handle = settings.handle,
              .entries = settings.entries,
              .valid = true,
              .personality = settings.personality};
    }
}

void destroy_cq(const DestroyCq& command, CstormCq& cq, Step& step) {
    step.finish_command(command.echo, exists(cq) ? CommandResult::Success : CommandResult::WrongState);
    cq = {};
}

void send_cq_marker(const SendCqMarker& marker, CstormCq& /*cq*/, Step& step) {
    step.send_to(marker.receive_cq, ReceiveCqMarker{{marker.echo}});
}

void receive_cq_marker(const ReceiveCqMarker& marker, CstormCq& /*cq*/, Step& step) {
    step.finish_command(marker.echo);
}

void event_after_cqes(const EventAfterCqes& event, CstormCq& /*cq*/, Step& step) {
    step.send_to_function<RaiseEvent>(event);
}

}  // namespace stormsim::microcode::cstorm
