// How keys begin and end. The checks are those of draft-hilland-rddp-verbs-00, section 7.

#include "models/microcode/protection.h"
#include "models/microcode/ustorm/objects.h"

namespace stormsim::microcode::ustorm {
namespace {

constexpr bool has_valid_levels(const KeySettings& settings) {
    const RegionSettings& region = settings.region;
    switch (region.levels) {
        case PageLevels::One: return true;
        case PageLevels::None: return fits_host(first_page_of(region), settings.first_offset, region.bytes);
        case PageLevels::Two:
            return region.page_log2 <= kLargestLeafPageLog2 &&
                   region.bytes >> region.page_log2 < kMostListedPages;
        default: return false;
    }
}

void refuse_parameter(Echo echo, Step& step) {
    step.took(Branch::Failed);
    step.finish_command(echo, CommandResult::BadParameter);
}

void make_key_context(const KeySettings& settings, Echo echo, UstormKey& key, Step& step) {
    if (!has_valid_levels(settings)) {
        refuse_parameter(echo, step);
        return;
    }
    if (!admits_command(key.region.kind == KeyKind::Free, echo, step)) {
        return;
    }
    const RegionSettings& region = settings.region;
    key = {.region = {.address = region.address,
                      .bytes = region.bytes,
                      .key = region.key,
                      .pd = region.pd,
                      .access = region.access,
                      .valid = settings.valid,
                      .kind = settings.kind,
                      .zero_based = region.address == VirtualAddress{}},
           .page_capacity = settings.page_capacity,
           .may_be_remote = is_remote(region.access)};
    if (region.levels == PageLevels::None) {
        step.took(Branch::Inline);
        set_start(key.region, contiguous_from(first_page_of(region) + settings.first_offset));
    } else {
        set_start(key.region, {region.levels, region.page_log2, region.first_page, settings.first_offset});
        if (settings.list_is_new) {
            step.send(stale_entries(region.levels, region.first_page,
                                    pages_spanned(settings.first_offset, region.bytes, region.page_log2)));
        }
    }
    step.finish_command(echo);
}

/// Gives `sharer` the length and the pages of the region.
void copy_pages(const KeyContext& region, KeySettings& sharer) {
    RegionSettings& settings = sharer.region;
    settings.bytes = region.bytes;
    settings.first_page = region.first_page;
    settings.page_log2 = region.page_log2;
    settings.levels = levels_of(region);
    sharer.first_offset = first_offset_of(region);
    sharer.list_is_new = false;
    if (settings.levels == PageLevels::None) {
        make_contiguous(settings,
                        HostAddress{(u64{region.first_page} << kLargestPageLog2) + sharer.first_offset});
        settings.page_log2 = kSmallestPageLog2;
        sharer.first_offset = offset_in_page(sharer.first_offset, kSmallestPageLog2);
    }
}

/// The key grants nothing from now on, but DMA that it has granted may still be under way.
void revoke(UstormKey& key, Step& step) {
    key.scratch.was_bound = key.region.bound;
    key.region.valid = key.region.bound = false;
    step.send(RetireKeys{});
}

/// Why a peer may not invalidate the key. An invalid one has no tag and no rights to check.
KeyFault invalidation_fault(const KeyCall& call, const UstormKey& key) {
    const KeyContext& region = key.region;
    if (!has_index(key, call.order.key)) {
        return {Cause::RemoteInvalidateKey, absence_of(call.order.key)};
    }
    if (region.kind == KeyKind::SharedRegion) {
        return {Cause::RemoteInvalidateKey, Nuance::KeyShared};
    }
    if ((region.valid || region.bound) && region.key != call.order.key) {
        return {Cause::RemoteInvalidateKey, Nuance::KeyTag};
    }
    if (region.pd != call.caller.pd) {
        return {Cause::RemoteInvalidatePd};
    }
    if (region.bound && region.owner != call.qp) {
        return {Cause::RemoteInvalidateQp, Nuance::KeyOfOtherQp};
    }
    if (key.windows > 0) {
        return {Cause::RemoteInvalidateBound, Nuance::KeyHasWindows};
    }
    const bool is_local =
        region.kind == KeyKind::Region && !(region.valid ? is_remote(region.access) : key.may_be_remote);
    return {is_local && call.caller.action == KeyAction::RemoteInvalidate ? Cause::RemoteInvalidateAccess
                                                                          : Cause::None};
}

}  // namespace

void register_region(const RegisterRegion& command, UstormKey& key, Step& step) {
    const RegionSettings& region = command.settings;
    const u32 first_offset = offset_in_page(raw(region.address), region.page_log2);
    const u64 last_byte = first_offset + region.bytes - (region.bytes > 0 ? 1 : 0);
    make_key_context({.region = region,
                      .first_offset = first_offset,
                      .page_capacity = static_cast<u32>(last_byte >> region.page_log2) + 1,
                      .kind = KeyKind::Region,
                      .valid = true},
                     command.echo, key, step);
}

void create_key(const CreateKey& command, UstormKey& key, Step& step) {
    make_key_context(command.settings, command.echo, key, step);
}

void share_region(const ShareRegion& command, UstormKey& source, Step& step) {
    KeyContext& region = source.region;
    if (!admits_command(region.valid && region.key == command.settings.source, command.echo, step)) {
        return;
    }
    CreateSharer onward{command};
    copy_pages(region, onward.settings);
    const RegionSettings& sharer = onward.settings.region;
    const u64 address = raw(sharer.address);
    if (sharer.bytes > ~address ||
        (address != 0 && offset_in_page(address, sharer.page_log2) != onward.settings.first_offset)) {
        refuse_parameter(command.echo, step);
        return;
    }
    region.kind = KeyKind::SharedRegion;
    step.send_to(sharer.key, onward);
}

void create_sharer(const CreateSharer& command, UstormKey& key, Step& step) {
    make_key_context(command.settings, command.echo, key, step);
}

void deregister_region(const DeregisterRegion& command, UstormKey& key, Step& step) {
    if (admits_command(key.region.kind != KeyKind::Free && key.windows == 0, command.echo, step)) {
        key.region.kind = KeyKind::Free;
        key.scratch = {.echo = command.echo, .commanded = true};
        revoke(key, step);
    }
}

void invalidate_key(const InvalidateKey& call, UstormKey& key, Step& step) {
    KeyFault fault = invalidation_fault(call, key);
    if (fault.cause != Cause::None && call.caller.action != KeyAction::RemoteInvalidate) {
        fault.cause =
            fault.cause == Cause::RemoteInvalidateKey ? Cause::InvalidateKey : Cause::InvalidateDenied;
    }
    if (fault.cause != Cause::None || !(key.region.valid || key.region.bound)) {
        answer_key_call(fault, step);
        return;
    }
    key.scratch.commanded = false;
    revoke(key, step);
}

// A window lets go of its region only now, or the region could be freed under the window's last DMA.
void keys_retired(const KeysRetired& /*reply*/, UstormKey& key, Step& step) {
    const UstormKeyScratch& scratch = key.scratch;
    if (!scratch.commanded) {
        answer_key_call({}, step, scratch.was_bound ? KeySequel::Detach : KeySequel::None, key.parent);
    } else if (scratch.was_bound) {
        step.took(Branch::Destroyed);
        step.send_to(key.parent, WindowFreed{{scratch.echo}});
    } else {
        step.finish_command(scratch.echo);
    }
}

}  // namespace stormsim::microcode::ustorm
