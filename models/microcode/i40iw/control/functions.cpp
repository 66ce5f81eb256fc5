// The functions' shares of the chip, and what the PF does to each.

#include "models/microcode/i40iw/control/command.h"
#include "models/microcode/i40iw/control/control.h"

namespace stormsim::microcode::i40iw_control {
namespace {

/// For each function that its profile does not favour. Assumed.
constexpr u32 kSmallShare = 1024;
constexpr u32 kFirmwareMajor = 1;
constexpr u32 kFirmwareMinor = 0;

constexpr u32 share_of(cqp::Profile profile, u32 vfs, bool is_vf) {
    if (vfs == 0) {
        return is_vf ? 0 : kMostQps;
    }
    switch (profile) {
        case cqp::Profile::Equal: return kMostQps / (vfs + 1);
        case cqp::Profile::FavourVfs: return is_vf ? (kMostQps - kSmallShare) / vfs : kSmallShare;
        default: return is_vf ? kSmallShare : kMostQps - vfs * kSmallShare;
    }
}

/// The context cache may hold an object, which a new layout would strand. A VF's command may be making one.
bool is_in_use(const I40iwControl& control, bool is_vf) {
    return control.resources.objects != 0 || (is_vf && control.stage >= Stage::Begin);
}

void release(I40iwControl& control, Step& step) {
    const u64 nothing[fpm::kTypes] = {};
    apply_commit(bytes_in(nothing), control.resources, step);
    control.resources = {};
    step.send(ClearSegments{});
    for (u32 entry = 0; entry < cqp::kLocalAddresses; ++entry) {
        step.send(SetLocalAddress{.entry = entry});
    }
    control.addresses = {};
}

bool apply(const ChangeFunction& order, I40iwControl& control, Step& step) {
    FunctionResources& resources = control.resources;
    const bool in_use = is_in_use(control, step.object().function != FunctionId{});
    switch (order.change) {
        case FunctionChange::Assign: resources.most_qps = order.count; return true;
        case FunctionChange::Release:
            if (!in_use) {
                release(control, step);
            }
            return !in_use;
        case FunctionChange::Commit:
            if (resources.committed && in_use) {
                return false;
            }
            apply_commit(bytes_in(order.words), resources, step);
            return true;
        case FunctionChange::SetSegments:
            if (resources.committed) {
                apply_segments(order, resources, step);
            }
            return resources.committed;
        default: return resources.committed;
    }
}

}  // namespace

u32 qps_for(const I40iwControl& pf, bool is_vf) { return share_of(pf.profile, pf.enabled_vfs, is_vf); }

bool may_name(const Run& run, u32 hmc_function) {
    const u32 vf = hmc_function - cqp::kFirstVfId;
    return hmc_function == run.own_id() ||
           (vf < cqp::kMostVfs && ((run.control.assigned_vfs >> vf) & 1) != 0);
}

STORMSIM_SHARED_WORK Error order_change(const Run& run, u32 hmc_function, const ChangeFunction& order,
                                        Stage next) {
    const auto function = static_cast<FunctionId>(hmc_function == 0 ? 0 : hmc_function - cqp::kFirstVfId + 1);
    run.step.send_to({.type = ObjectType::Function, .function = function}, order);
    return run.wait(next);
}

void change_function(const ChangeFunction& order, XstormFunction& function, Step& step) {
    const bool done = apply(order, function.i40iw, step);
    step.send_to(ObjectId{.type = ObjectType::Function},
                 CommandAnswered{{order.echo, done ? CommandResult::Success : CommandResult::WrongState}});
}

Error manage_function_table(const Run& run) {
    using C = cqp::FunctionTableCommand;
    I40iwControl& control = run.control;
    const u32 vf = run[C::vf];
    if (vf >= control.enabled_vfs) {
        return Error::BadParameter;
    }
    const u32 id = cqp::kFirstVfId + vf;
    if (run.stage() == Stage::Answer) {
        control.assigned_vfs = static_cast<u16>(control.assigned_vfs ^ (1U << vf));
        run.command.result = id;
        return Error::None;
    }
    if (may_name(run, id) != run.has(C::free)) {
        return Error::WrongState;
    }
    return order_change(run, id,
                        {.echo = run.echo(),
                         .change = run.has(C::free) ? FunctionChange::Release : FunctionChange::Assign,
                         .count = static_cast<u16>(qps_for(control, true))},
                        Stage::Answer);
}

Error set_profile(const Run& run) {
    using C = cqp::ProfileCommand;
    const auto profile = static_cast<cqp::Profile>(run[C::profile]);
    const u32 vfs = run[C::vfs];
    if (profile > cqp::Profile::Equal || vfs > cqp::kMostVfs) {
        return Error::BadParameter;
    }
    return change_profile(run, profile, vfs);
}

Error change_profile(const Run& run, cqp::Profile profile, u32 vfs) {
    if (run.control.assigned_vfs != 0 || run.count(fpm::Type::Qp) > share_of(profile, vfs, false)) {
        return Error::WrongState;
    }
    run.control.profile = profile;
    run.control.enabled_vfs = static_cast<u8>(vfs);
    return Error::None;
}

Error query_features(const Run& run) {
    using C = cqp::FeaturesCommand;
    using F = cqp::Features;
    const HostAddress buffer{run[C::buffer]};
    if (run[C::bytes] < F::kBytes || raw(buffer) % F::kBytes != 0) {
        return Error::BadParameter;
    }
    if (run.stage() == Stage::Begin) {
        return run.read_host(buffer, F::kBytes, Stage::Buffer);
    }
    u64 features = 0;
    F::major_version.set(bytes_in(&features), kFirmwareMajor);
    F::minor_version.set(bytes_in(&features), kFirmwareMinor);
    F::count.set(bytes_in(&features), 1);
    run.write_host(buffer, &features, F::kBytes);
    return Error::None;
}

}  // namespace stormsim::microcode::i40iw_control
