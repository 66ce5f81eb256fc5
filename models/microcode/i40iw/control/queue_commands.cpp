// CQs, SRQs and event queues. Their owners check the settings.

#include "models/microcode/i40iw/control/command.h"
#include "models/microcode/xstorm/object_commands.h"

namespace stormsim::microcode::i40iw_control {
namespace {

Error manage_event_queue(const Run& run, bool creates, bool is_virtual, const EventQueueSettings& settings) {
    if (!creates) {
        return run.ask(ObjectType::Function, 0, DestroyEventQueue{{settings, run.echo()}});
    }
    return is_virtual ? Error::Unsupported
                      : run.ask(ObjectType::Function, 0, CreateEventQueue{{settings, run.echo()}});
}

}  // namespace

Error manage_cq(const Run& run) {
    using C = cqp::CqCommand;
    const u32 cq = run[C::id];
    if (cq >= run.count(fpm::Type::Cq)) {
        return Error::BadParameter;
    }
    if (run.opcode() == Opcode::DestroyCq) {
        return run.ask(ObjectType::Cq, cq, DestroyCq{{run.echo()}});
    }
    if (run.has(C::virtual_map)) {
        return Error::Unsupported;
    }
    const ShadowedCqSettings settings{.ring = HostAddress{run[C::ring]},
                                      .handle = run[C::cookie],
                                      .shadow = HostAddress{run[C::shadow]},
                                      .entries = run[C::entries],
                                      .threshold = run[C::shadow_threshold],
                                      .ceq = static_cast<u8>(run[C::ceq]),
                                      .has_ceq = run.has(C::ceq_valid),
                                      .checks_overflow = run.has(C::check_overflow),
                                      .masks_events = run.has(C::mask_ceqes),
                                      .wide_entries = run.has(C::avoid_conflicts),
                                      .resizes = run.has(C::resize)};
    if (run.opcode() == Opcode::ModifyCq) {
        return run.ask(ObjectType::Cq, cq, ModifyShadowedCq{{settings, run.echo()}});
    }
    return run.stage() == Stage::Begin
               ? run.read_object(hmc::Object::Cq, cq, Stage::Probe)
               : run.ask(ObjectType::Cq, cq, CreateShadowedCq{{settings, run.echo()}});
}

Error manage_srq(const Run& run) {
    using C = cqp::SrqCommand;
    const u32 srq = run[C::id];
    const u32 limit = run.has(C::arm_limit) ? run[C::limit] : 0;
    if (srq == raw(SrqNumber::None) || srq >= run.count(fpm::Type::Srq)) {
        return Error::BadParameter;
    }
    if (run.opcode() == Opcode::DestroySrq) {
        return run.await(commands::destroy_srq(run.target(srq), run.step));
    }
    if (run.opcode() == Opcode::ModifySrq) {
        return run.await(commands::modify_srq(run.target(srq), {.limit = limit}, run.step));
    }
    if (run.has(C::virtual_map)) {
        return Error::Unsupported;
    }
    if (run.stage() == Stage::Begin) {
        return run.read_object(hmc::Object::Srq, srq, Stage::Probe);
    }
    const PolledSrqSettings settings{.srq = {.handle = run[C::cookie],
                                             .ring = HostAddress{run[C::ring]},
                                             .ring_bytes = cqp::kSmallestRing << run[C::size_code],
                                             .limit = limit,
                                             .pd = static_cast<PdNumber>(run[C::pd])},
                                     .wqe_bytes = cqp::kQuantum << run[C::wqe_size_code]};
    return run.ask(ObjectType::Srq, srq, CreatePolledSrq{{settings, run.echo()}});
}

Error manage_ceq(const Run& run) {
    using C = cqp::CeqCommand;
    return manage_event_queue(run, run.opcode() == Opcode::CreateCeq, run.has(C::virtual_map),
                              {.ring = HostAddress{run[C::ring]},
                               .entries = run[C::entries],
                               .kind = EventQueueKind::Completion,
                               .ceq = static_cast<u8>(run[C::id])});
}

Error manage_aeq(const Run& run) {
    using C = cqp::AeqCommand;
    return manage_event_queue(run, run.opcode() == Opcode::CreateAeq, run.has(C::virtual_map),
                              {.ring = HostAddress{run[C::ring]},
                               .entries = run[C::entries],
                               .kind = EventQueueKind::Asynchronous});
}

}  // namespace stormsim::microcode::i40iw_control
