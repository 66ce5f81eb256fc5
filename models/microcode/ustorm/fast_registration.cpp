// Makes an invalid region valid, with a page list that is copied from host memory to the key's own.

#include "models/microcode/protection.h"
#include "models/microcode/ustorm/objects.h"

namespace stormsim::microcode::ustorm {
namespace {

Cause registration_fault(const KeyCall& call, const UstormKey& key) {
    const KeyOrder& order = call.order;
    if (!allows(call.caller.rights, QpRights::Privileged)) {
        return Cause::NotPrivileged;
    }
    if (!has_index(key, order.key) || key.region.kind != KeyKind::Region) {
        return Cause::BadRegionKey;
    }
    if (key.region.pd != call.caller.pd) {
        return Cause::KeyPd;
    }
    if (key.region.valid) {
        return Cause::KeyNotInvalid;
    }
    if (!are_region_rights(order.access) || (is_remote(order.access) && !key.may_be_remote)) {
        return Cause::BadRights;
    }
    return order.pages > key.page_capacity ? Cause::PageListTooLong : Cause::None;
}

Cause geometry_fault(const KeyOrder& order) {
    if (order.page_log2 < kSmallestPageLog2) {
        return Cause::BadPageSize;
    }
    if (order.page_log2 > kLargestPageLog2) {
        return Cause::BadBufferSize;
    }
    if (order.first_offset >> order.page_log2 != 0) {
        return Cause::BadFirstOffset;
    }
    const u64 listed = u64{order.pages} << order.page_log2;
    if (order.bytes > listed || order.first_offset > listed - order.bytes) {
        return Cause::BadRegionLength;
    }
    if (order.zero_based) {
        return Cause::None;
    }
    if (offset_in_page(raw(order.address), order.page_log2) != order.first_offset) {
        return Cause::BadRegionAddress;
    }
    return order.bytes > ~raw(order.address) ? Cause::LocalWrap : Cause::None;
}

/// Reads the next entries, or makes the key valid if there are none.
void copy_page_list(UstormKey& key, Step& step) {
    const UstormKeyScratch& scratch = key.scratch;
    if (scratch.pages_left == 0) {
        step.took(Branch::LastPacket);
        key.region.valid = true;
        answer_key_call(Cause::None, step);
        return;
    }
    // An aligned group does not cross a page of the HMC.
    const u32 count = lesser(scratch.pages_left, kMostStoredPages - scratch.next_page % kMostStoredPages);
    step.send(ReadHost{.address = scratch.page_list, .bytes = 8 * count});
}

}  // namespace

void fast_register(const FastRegisterKey& call, UstormKey& key, Step& step) {
    const KeyOrder& order = call.order;
    Cause cause = registration_fault(call, key);
    if (cause == Cause::None) {
        step.took(Branch::Decoded);
        cause = geometry_fault(order);
    }
    if (cause != Cause::None) {
        answer_key_call(cause, step);
        return;
    }
    KeyContext& region = key.region;
    region.address = order.zero_based ? VirtualAddress{} : order.address;
    region.bytes = order.bytes;
    region.key = order.key;
    region.access = order.access;
    region.page_log2 = order.page_log2;
    region.zero_based = order.zero_based;
    region.skew = skew_for(region.address, order.first_offset, order.page_log2);
    key.scratch = {.page_list = order.page_list, .next_page = region.first_page, .pages_left = order.pages};
    copy_page_list(key, step);
}

void page_list_arrived(const HostData& reply, UstormKey& key, Step& step) {
    const u32 count = lesser(reply.bytes / 8, kMostStoredPages);
    u32 low_bits = 0;
    step.copied(count);
    for (u32 page = 0; page < count; ++page) {
        low_bits |= static_cast<u32>(reply.words[page]);
    }
    if (count == 0 || offset_in_page(low_bits, key.region.page_log2) != 0) {
        answer_key_call(Cause::BadPageAddress, step);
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
        answer_key_call(Cause::QpCatastrophic, step);
    }
}

}  // namespace stormsim::microcode::ustorm
