// A bound window points into its region's page list, so an access through it needs only its own key. The
// region counts its windows, and stays as it is until the last has gone.

#include "models/microcode/protection.h"
#include "models/microcode/ustorm/objects.h"

namespace stormsim::microcode::ustorm {
namespace {

KeyFault attachment_fault(const KeyCall& call, const UstormKey& key) {
    const KeyOrder& order = call.order;
    const KeyContext& region = key.region;
    if (!allows(call.caller.rights, QpRights::Bind)) {
        return {Cause::QpCannotBind};
    }
    if (!has_index(key, order.region)) {
        return {Cause::BadRegionKey, absence_of(order.region)};
    }
    if (region.kind == KeyKind::Window) {
        return {Cause::BadRegionKey, Nuance::ParentIsWindow};
    }
    if (region.pd != call.caller.pd) {
        return {Cause::KeyPd};
    }
    if (!region.valid) {
        return {Cause::RegionNotValid, Nuance::KeyInvalid};
    }
    if (region.key != order.region) {
        return {Cause::RegionTagMismatch, Nuance::KeyTag};
    }
    if (!allows(region.access, Access::Bind)) {
        return {Cause::RegionCannotBind};
    }
    if (region.zero_based) {
        return {Cause::RegionZeroBased};
    }
    const Access grantable = allows(region.access, Access::LocalWrite) ? kRemoteRights : Access::RemoteRead;
    if (order.access == Access::None || !allows(grantable, order.access)) {
        return {Cause::WindowRights};
    }
    if (order.bytes > ~raw(order.address)) {
        return {Cause::LocalWrap};
    }
    return {spans(region, order.address, order.bytes) ? Cause::None : Cause::WindowBounds};
}

KeyFault opening_fault(const KeyContext& wanted, const UstormKey& key) {
    if (!has_index(key, wanted.key)) {
        return {Cause::BadWindowKey, absence_of(wanted.key)};
    }
    if (key.region.kind != KeyKind::Window) {
        return {Cause::BadWindowKey, Nuance::KeyIsRegion};
    }
    if (key.region.pd != wanted.pd) {
        return {Cause::KeyPd};
    }
    return key.region.bound ? KeyFault{Cause::KeyNotInvalid, Nuance::KeyIsWindow} : KeyFault{};
}

}  // namespace

void attach_window(const AttachWindow& call, UstormKey& region, Step& step) {
    if (const KeyFault fault = attachment_fault(call, region); fault.cause != Cause::None) {
        answer_key_call(fault, step);
        return;
    }
    ++region.windows;
    const KeyOrder& order = call.order;
    KeyContext window{.address = order.zero_based ? VirtualAddress{} : order.address,
                      .bytes = order.bytes,
                      .key = order.key,
                      .pd = call.caller.pd,
                      .access = order.access,
                      .bound = true,
                      .kind = KeyKind::Window,
                      .zero_based = order.zero_based,
                      .owner = call.qp};
    set_start(window, start_at(region.region, order.address));
    step.send(KeyChanged{.region = order.region, .sequel = KeySequel::Open, .window = window});
}

void open_window(const OpenWindow& call, UstormKey& window, Step& step) {
    if (const KeyFault fault = opening_fault(call.window, window); fault.cause != Cause::None) {
        answer_key_call(fault, step, KeySequel::Detach, call.region);
        return;
    }
    window.region = call.window;
    window.parent = call.region;
    answer_key_call({}, step);
}

void detach_window(const DetachWindow& /*call*/, UstormKey& region, Step& step) {
    --region.windows;
    answer_key_call({}, step);
}

void window_freed(const WindowFreed& command, UstormKey& region, Step& step) {
    --region.windows;
    step.finish_command(command.echo);
}

}  // namespace stormsim::microcode::ustorm
