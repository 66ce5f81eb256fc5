#pragma once

// Where a key's pages are listed, as its context has it.
//
// `skew` holds the levels in bits 31:30. With two levels, bits 29:21 count the entries of the first leaf that
// come before the key's first page. A contiguous key has the largest pages, which lie at their own numbers.

#include "models/context/block_messages.h"

namespace stormsim::microcode {

inline constexpr u32 kLevelsShift = kLargestPageLog2;
static_assert(hmc::kLeafPages << kLargestLeafPageLog2 == 1U << kLevelsShift);

constexpr u32 offset_in_page(u64 offset, u8 page_log2) {
    return static_cast<u32>(offset) & ((1U << page_log2) - 1);
}

constexpr PageLevels levels_of(const KeyContext& region) { return PageLevels(region.skew >> kLevelsShift); }
constexpr bool has_leaves(const KeyContext& region) {
    return region.skew >> kLevelsShift >= raw(PageLevels::Two);
}

constexpr u32 first_offset_of(const KeyContext& region) {
    return offset_in_page(raw(region.address) + region.skew, region.page_log2);
}

/// How far an address of the region lies from the start of its first page.
constexpr u64 offset_in_list(const KeyContext& region, VirtualAddress address) {
    return raw(address) - raw(region.address) + first_offset_of(region);
}

/// With two levels, the place of the region's page number `page` among those that its root leads to.
constexpr u32 place_in_leaves(const KeyContext& region, u32 page) {
    return page + (region.skew >> kLargestLeafPageLog2) % hmc::kLeafPages;
}

/// Where the first byte of a key lies.
struct ListStart {
    PageLevels levels;
    u8 page_log2;
    u32 first_page;
    u32 first_offset;
    u32 in_leaf = 0;
};

constexpr ListStart contiguous_from(HostAddress first_byte) {
    return {PageLevels::None, kLargestPageLog2, static_cast<u32>(raw(first_byte) >> kLargestPageLog2),
            offset_in_page(raw(first_byte), kLargestPageLog2)};
}

/// The start of a key that begins at this address of the region.
constexpr ListStart start_at(const KeyContext& region, VirtualAddress address) {
    const u64 offset = offset_in_list(region, address);
    const auto page = static_cast<u32>(offset >> region.page_log2);
    ListStart start{levels_of(region), region.page_log2, region.first_page + page,
                    offset_in_page(offset, region.page_log2)};
    if (has_leaves(region)) {
        const u32 place = place_in_leaves(region, page);
        start.first_page = region.first_page + place / hmc::kLeafPages;
        start.in_leaf = place % hmc::kLeafPages;
    }
    return start;
}

/// The region must have its address.
constexpr void set_start(KeyContext& region, const ListStart& start) {
    region.first_page = start.first_page;
    region.page_log2 = start.page_log2;
    region.skew = (u32{raw(start.levels)} << kLevelsShift) | (start.in_leaf << kLargestLeafPageLog2) |
                  offset_in_page(start.first_offset - raw(region.address), start.page_log2);
}

/// Pages are counted in 32 bits, with room for a window's place in its leaf.
inline constexpr u32 kMostListedPages = 1U << 31U;

/// How many pages the bytes touch, or kMostListedPages if that is fewer.
constexpr u32 pages_spanned(u32 first_offset, u64 bytes, u8 page_log2) {
    const u32 rest = offset_in_page(bytes, page_log2) + first_offset + ((1U << page_log2) - 1);
    return static_cast<u32>(lesser<u64>((bytes >> page_log2) + (rest >> page_log2), kMostListedPages));
}

constexpr bool fits_host(HostAddress page, u32 first_offset, u64 bytes) {
    return raw(page) < kContiguousLimit && bytes <= kContiguousLimit &&
           raw(page) + first_offset + bytes <= kContiguousLimit;
}

/// What the HMC must forget of a list that the host has written. Leaves may lie anywhere.
constexpr ForgetPageList stale_entries(PageLevels levels, u32 first_page, u32 pages) {
    return levels == PageLevels::Two ? ForgetPageList{0, ~u32{0}} : ForgetPageList{first_page, pages};
}

}  // namespace stormsim::microcode
