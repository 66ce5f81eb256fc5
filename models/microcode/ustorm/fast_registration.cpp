// Makes an invalid region valid, with its pages from any PageSource.

#include "models/microcode/protection.h"
#include "models/microcode/ustorm/objects.h"

namespace stormsim::microcode::ustorm {
namespace {

constexpr PageLevels levels_from(PageSource source) {
    return source == PageSource::TwoLevels || source == PageSource::CopiedRoot ? PageLevels::Two
                                                                               : PageLevels::One;
}

KeyFault registration_fault(const KeyCall& call, const UstormKey& key) {
    const KeyOrder& order = call.order;
    if (!allows(call.caller.rights, QpRights::FastRegister)) {
        return {Cause::NotPrivileged};
    }
    if (!has_index(key, order.key)) {
        return {Cause::BadRegionKey, absence_of(order.key)};
    }
    if (key.region.kind != KeyKind::Region) {
        return {Cause::BadRegionKey,
                key.region.kind == KeyKind::Window ? Nuance::KeyIsWindow : Nuance::KeyShared};
    }
    if (key.region.pd != call.caller.pd) {
        return {Cause::KeyPd};
    }
    if (key.region.valid) {
        return {Cause::KeyNotInvalid, Nuance::KeyIsRegion};
    }
    if (!are_region_rights(order.access) || (is_remote(order.access) && !key.may_be_remote)) {
        return {Cause::BadRights};
    }
    // A key that was made with other levels has no list of its own.
    const u32 room = levels_of(key.region) == PageLevels::One ? key.page_capacity : 0;
    return {order.source == PageSource::OwnList && order.pages > room ? Cause::PageListTooLong : Cause::None};
}

/// The page size and the first offset must have passed.
Cause length_fault(const KeyOrder& order, u32 capacity) {
    if (order.source == PageSource::OwnList) {
        const u64 listed = u64{order.pages} << order.page_log2;
        return order.bytes > listed || order.first_offset > listed - order.bytes ? Cause::BadRegionLength
                                                                                 : Cause::None;
    }
    if (order.source == PageSource::Contiguous) {
        if (offset_in_page(raw(order.page_list), kSmallestPageLog2) != 0) {
            return Cause::BadPageAddress;
        }
        return fits_host(order.page_list, order.first_offset, order.bytes) ? Cause::None
                                                                           : Cause::BadRegionLength;
    }
    const u32 pages = pages_spanned(order.first_offset, order.bytes, order.page_log2);
    if (pages == kMostListedPages) {
        return Cause::BadRegionLength;
    }
    return pages > capacity || pages > ~order.first_page ? Cause::PageListTooLong : Cause::None;
}

Cause geometry_fault(const KeyOrder& order, u32 capacity) {
    if (order.page_log2 < kSmallestPageLog2) {
        return Cause::BadPageSize;
    }
    if (order.page_log2 >
        (levels_from(order.source) == PageLevels::Two ? kLargestLeafPageLog2 : kLargestPageLog2)) {
        return Cause::BadBufferSize;
    }
    if (order.first_offset >> order.page_log2 != 0) {
        return Cause::BadFirstOffset;
    }
    if (const Cause cause = length_fault(order, capacity); cause != Cause::None) {
        return cause;
    }
    if (order.zero_based) {
        return Cause::None;
    }
    if (offset_in_page(raw(order.address), order.page_log2) != order.first_offset) {
        return Cause::BadRegionAddress;
    }
    return order.bytes > ~raw(order.address) ? Cause::LocalWrap : Cause::None;
}

/// Points the key at its pages, and returns how many entries must be copied from the host.
u32 adopt_pages(const KeyOrder& order, KeyContext& region, Step& step) {
    if (order.source == PageSource::OwnList) {
        set_start(region, {PageLevels::One, order.page_log2, region.first_page, order.first_offset});
        return order.pages;
    }
    if (order.source == PageSource::Contiguous) {
        step.took(Branch::Inline);
        set_start(region, contiguous_from(order.page_list + order.first_offset));
        return 0;
    }
    step.took(Branch::Refilled);
    const PageLevels levels = levels_from(order.source);
    set_start(region, {levels, order.page_log2, order.first_page, order.first_offset});
    const u32 pages = pages_spanned(order.first_offset, order.bytes, order.page_log2);
    if (order.source == PageSource::CopiedList) {
        return pages;
    }
    step.send(stale_entries(levels, order.first_page, pages));
    return order.source == PageSource::CopiedRoot ? divide_up(pages, hmc::kLeafPages) : 0;
}

/// Reads the next entries, or makes the key valid if there are none.
void copy_page_list(UstormKey& key, Step& step) {
    const UstormKeyScratch& scratch = key.scratch;
    if (scratch.pages_left == 0) {
        step.took(Branch::LastPacket);
        key.region.valid = true;
        answer_key_call({}, step);
        return;
    }
    // An aligned group does not cross a page of the HMC.
    const u32 count = lesser(scratch.pages_left, kMostStoredPages - scratch.next_page % kMostStoredPages);
    step.send(ReadHost{.address = scratch.page_list, .bytes = 8 * count});
}

}  // namespace

void fast_register(const FastRegisterKey& call, UstormKey& key, Step& step) {
    const KeyOrder& order = call.order;
    KeyFault fault = registration_fault(call, key);
    if (fault.cause == Cause::None) {
        step.took(Branch::Decoded);
        fault.cause = geometry_fault(order, key.page_capacity);
    }
    if (fault.cause != Cause::None) {
        answer_key_call(fault, step);
        return;
    }
    KeyContext& region = key.region;
    region.address = order.zero_based ? VirtualAddress{} : order.address;
    region.bytes = order.bytes;
    region.key = order.key;
    region.access = order.access;
    region.zero_based = order.zero_based;
    const u32 entries = adopt_pages(order, region, step);
    key.scratch = {.page_list = order.page_list,
                   .next_page = region.first_page,
                   .pages_left = entries,
                   .source = order.source};
    copy_page_list(key, step);
}

void page_list_arrived(const HostData& reply, UstormKey& key, Step& step) {
    const u32 count = lesser(reply.bytes / 8, kMostStoredPages);
    u32 low_bits = 0;
    step.copied(count);
    for (u32 page = 0; page < count; ++page) {
        low_bits |= static_cast<u32>(reply.words[page]);
    }
    if (count == 0 || (!has_leaves(key.region) && offset_in_page(low_bits, key.region.page_log2) != 0)) {
        answer_key_call({Cause::BadPageAddress}, step);
        return;
    }
    UstormKeyScratch& scratch = key.scratch;
    auto& store = step.start<StorePages>(size_with(&StorePages::pages, 8 * count));
    store.first = scratch.next_page;
    store.count = count;
    copy_words(store.pages, reply.words, count, step);
    scratch.page_list = scratch.page_list + 8 * count;
    scratch.next_page += count;
    scratch.pages_left -= count;
}

void pages_stored(const PagesStored& reply, UstormKey& key, Step& step) {
    if (reply.ok) {
        copy_page_list(key, step);
    } else {
        // Where the request chose the place, that lies beyond the table.
        const bool is_own = key.scratch.source == PageSource::OwnList;
        answer_key_call({is_own ? Cause::QpCatastrophic : Cause::PageListTooLong}, step);
    }
}

}  // namespace stormsim::microcode::ustorm
