// The control queue itself: starting and stopping it, fetching each command, and completing it.

#include "models/microcode/i40iw/control/command.h"
#include "models/microcode/i40iw/control/control.h"

namespace stormsim::microcode::i40iw_control {
namespace {

bool has_command(const I40iwControl& control) {
    return control.head < control.entries && control.head != control.tail;
}

void go_on_if_needed(I40iwControl& control, Step& step) {
    const bool has_work = control.restarts || has_command(control);
    control.stage = has_work ? Stage::Turn : Stage::Idle;
    if (has_work) {
        step.send(ContinueControl{});
    }
}

Error begin_turn(const Run& run) {
    I40iwControl& control = run.control;
    if (!control.restarts) {
        return has_command(control) ? run.read_host(control.ring + u64{control.tail} * cqp::Command::kBytes,
                                                    cqp::Command::kBytes, Stage::Fetch)
                                    : Error::None;
    }
    control.restarts = control.odd_pass = false;
    control.entries = control.tail = 0;
    run.step.send(SetRegister{.value = 0, .which = ControlRegister::Tail});
    run.step.send(SetRegister{.value = 0, .which = ControlRegister::Status});
    return control.host_context == HostAddress{}
               ? Error::None
               : run.read_host(control.host_context, cqp::HostContext::kBytes, Stage::HostContext);
}

Error take_host_context(const Run& run) {
    using H = cqp::HostContext;
    const u8* context = run.reply_bytes();
    const u32 entries = 2U << H::size_code.get(context);
    const u32 mulpdu = H::mulpdu.get(context);
    if (H::data_centre_tcp.get(context) != 0 || H::version.get(context) > cqp::kStructureVersion) {
        return Error::Unsupported;
    }
    if (entries < cqp::kFewestCommands || entries > cqp::kMostCommands ||
        H::ring.get(context) % cqp::kRingAlignment != 0 ||
        H::profile.get(context) > raw(cqp::Profile::Equal) ||
        (mulpdu != 0 && (mulpdu < kSmallestMulpdu || mulpdu > kLargestMulpdu))) {
        return Error::BadParameter;
    }
    I40iwControl& control = run.control;
    // What the VFs have been promised outlasts a restart.
    if (run.is_pf() && control.assigned_vfs == 0) {
        const Error error = change_profile(run, static_cast<cqp::Profile>(H::profile.get(context)),
                                           lesser(H::enabled_vfs.get(context), cqp::kMostVfs));
        if (error != Error::None) {
            return error;
        }
    }
    control.ring = HostAddress{H::ring.get(context)};
    control.cookie = H::cookie.get(context);
    control.entries = static_cast<u16>(entries);
    control.defaults = cqp::read_defaults(context);
    run.step.send(ControlStarted{{run.echo()}});
    return run.wait(Stage::Announcement);
}

Error take_command(const Run& run) {
    copy_words(run.command.wqe, run.reply_bytes(), cqp::Command::kBytes / 8, run.step);
    if (run.has(cqp::Command::valid) == run.control.odd_pass) {
        return Error::NotValid;
    }
    run.control.stage = Stage::Begin;
    return advance(run);
}

void report_start(Error error, Step& step) {
    step.send(SetRegister{.value = cqp::error_codes(error), .which = ControlRegister::ErrorCodes});
    step.send(SetRegister{.value = error == Error::None ? cqp::kStatusDone : cqp::kRegisterError,
                          .which = ControlRegister::Status});
}

void complete(const Run& run, Error error) {
    I40iwControl& control = run.control;
    const bool failed = error != Error::None;
    if (failed) {
        run.step.took(Branch::Failed);
        run.step.send(SetRegister{.value = cqp::error_codes(error), .which = ControlRegister::ErrorCodes});
    } else {
        account(run);
    }
    if (control.has_cq) {
        run.step.send_to(cqp::kControlCq, CommandCompleted{.handle = control.cookie,
                                                           .return_value = failed ? 0 : run.command.result,
                                                           .code = cqp::error_codes(error),
                                                           .wqe_index = control.tail,
                                                           .opcode = raw(run.opcode())});
    }
    if (++control.tail == control.entries) {
        control.tail = 0;
        control.odd_pass = !control.odd_pass;
    }
    run.step.send(SetRegister{.value = control.tail | (failed ? cqp::kRegisterError : 0),
                              .which = ControlRegister::Tail});
    run.command.result = 0;
}

Error run_stage(const Run& run) {
    switch (run.stage()) {
        case Stage::Turn: return begin_turn(run);
        case Stage::HostContext: return take_host_context(run);
        case Stage::Fetch: return take_command(run);
        case Stage::Announcement:
        case Stage::Last: return Error::None;
        default: return advance(run);
    }
}

STORMSIM_SHARED_WORK void resume(Error error, const void* reply, XstormFunction& function, Step& step) {
    I40iwControl& control = function.i40iw;
    // Replies find their way back by this.
    function.personality = Personality::I40iw;
    control.echo = Echo{raw(control.echo) + 1};
    const Run run(control, reply, step);
    if (error == Error::None) {
        error = run_stage(run);
    }
    if (error == kWaits) {
        step.took(Branch::Waiting);
        return;
    }
    if (control.stage >= Stage::Fetch) {
        complete(run, error);
    } else if (control.stage != Stage::Turn) {
        report_start(error, step);
    }
    go_on_if_needed(control, step);
}

/// A function that had another personality may still get answers to that one's commands.
void take_answer(Echo echo, CommandResult result, const void* reply, XstormFunction& function, Step& step) {
    if (echo == function.i40iw.echo && function.i40iw.stage >= Stage::Announcement) {
        resume(error_of(result), reply, function, step);
    }
}

}  // namespace

/// The command in hand is finished first.
void context_half(const ControlContextHalf& half, XstormFunction& function, Step& step) {
    I40iwControl& control = function.i40iw;
    if (half.high) {
        control.context_high = half.value;
        return;
    }
    control.host_context = HostAddress{(u64{control.context_high} << 32U) | half.value};
    control.restarts = true;
    control.head = 0;
    if (control.stage == Stage::Idle) {
        go_on_if_needed(control, step);
    }
}

void control_head(const ControlHead& doorbell, XstormFunction& function, Step& step) {
    I40iwControl& control = function.i40iw;
    control.head = static_cast<u16>(doorbell.head);
    if (control.stage == Stage::Idle) {
        go_on_if_needed(control, step);
    }
}

void control_started(const ControlStarted& news, CstormFunction& function, Step& step) {
    function.personality = Personality::I40iw;
    step.send(CommandAnswered{{.echo = news.echo}});
}

void continue_control(const ContinueControl& /*signal*/, XstormFunction& function, Step& step) {
    resume(Error::None, nullptr, function, step);
}

void command_answered(const CommandAnswered& answer, XstormFunction& function, Step& step) {
    take_answer(answer.echo, answer.result, nullptr, function, step);
}

void key_looked_up(const KeySnapshot& reply, XstormFunction& function, Step& step) {
    resume(Error::None, &reply.region, function, step);
}

void take(const HostData& reply, XstormFunction& function, Step& step) {
    resume(reply.bytes != 0 ? Error::None : Error::HostFault, reply.words, function, step);
}

void take(const HmcData& reply, XstormFunction& function, Step& step) {
    resume(reply.bytes != 0 ? Error::None : Error::NoBacking, reply.words, function, step);
}

void take(const PagesStored& reply, XstormFunction& function, Step& step) {
    resume(reply.ok ? Error::None : Error::NoBacking, nullptr, function, step);
}

void take(const StreamUploaded& news, XstormFunction& function, Step& step) {
    take_answer(news.echo, news.result, &news, function, step);
}

}  // namespace stormsim::microcode::i40iw_control
