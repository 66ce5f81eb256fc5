// A bound window points into its region's page list, so an access through it needs only its own key. The
// region counts its windows, and stays as it is until the last has gone.

#include "models/microcode/protection.h"
#include "models/microcode/ustorm/objects.h"

namespace stormsim::microcode::ustorm {
namespace {

Cause attachment_fault(const KeyCall& call, const UstormKey& key) {
    const KeyOrder& order = call.order;
    const KeyContext& region = key.region;
    if (!allows(call.caller.rights, QpRights::Bind)) {
        return Cause::QpCannotBind;
    }
    if (!has_index(key, order.region) || region.kind == KeyKind::Window) {
        return Cause::BadRegionKey;
    }
    if (region.pd != call.caller.pd) {
        return Cause::KeyPd;
    }
    if (!region.valid) {
        return Cause::RegionNotValid;
    }
    if (region.key != order.region) {
        return Cause::RegionTagMismatch;
    }
    if (!allows(region.access, Access::Bind)) {
        return Cause::RegionCannotBind;
    }
    if (region.zero_based) {
        return Cause::RegionZeroBased;
    }
    const Access grantable = allows(region.access, Access::LocalWrite) ? kRemoteRights : Access::RemoteRead;
    if (order.access == Access::None || !allows(grantable, order.access)) {
        return Cause::WindowRights;
    }
    if (order.bytes > ~raw(order.address)) {
        return Cause::LocalWrap;
    }
    return spans(region, order.address, order.bytes) ? Cause::None : Cause::WindowBounds;
}

Cause opening_fault(const KeyContext& wanted, const UstormKey& key) {
    if (!has_index(key, wanted.key) || key.region.kind != KeyKind::Window) {
        return Cause::BadWindowKey;
    }
    if (key.region.pd != wanted.pd) {
        return Cause::KeyPd;
    }
    return key.region.bound ? Cause::KeyNotInvalid : Cause::None;
}

}  // namespace

void attach_window(const AttachWindow& call, UstormKey& region, Step& step) {
    if (const Cause cause = attachment_fault(call, region); cause != Cause::None) {
        answer_key_call(cause, step);
        return;
    }
    ++region.windows;
    const KeyOrder& order = call.order;
    const u8 page_log2 = region.region.page_log2;
    const u64 start = offset_in_list(region.region, order.address);
    const VirtualAddress base = order.zero_based ? VirtualAddress{} : order.address;
    step.send(
        KeyChanged{.region = order.region,
                   .sequel = KeySequel::Open,
                   .window = {.address = base,
                              .bytes = order.bytes,
                              .first_page = region.region.first_page + static_cast<u32>(start >> page_log2),
                              .key = order.key,
                              .pd = call.caller.pd,
                              .access = order.access,
                              .page_log2 = page_log2,
                              .bound = true,
                              .kind = KeyKind::Window,
                              .zero_based = order.zero_based,
                              .skew = skew_for(base, offset_in_page(start, page_log2), page_log2),
                              .owner = call.qp}});
}

void open_window(const OpenWindow& call, UstormKey& window, Step& step) {
    if (const Cause cause = opening_fault(call.window, window); cause != Cause::None) {
        answer_key_call(cause, step, KeySequel::Detach, call.region);
        return;
    }
    window.region = call.window;
    window.parent = call.region;
    answer_key_call(Cause::None, step);
}

void detach_window(const DetachWindow& /*call*/, UstormKey& region, Step& step) {
    --region.windows;
    answer_key_call(Cause::None, step);
}

void window_freed(const WindowFreed& command, UstormKey& region, Step& step) {
    --region.windows;
    step.finish_command(command.echo);
}

}  // namespace stormsim::microcode::ustorm
