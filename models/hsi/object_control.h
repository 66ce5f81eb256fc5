#pragma once

// What the commands for keys and shared receive queues carry.

#include "models/hsi/control.h"

namespace stormsim {

inline constexpr u8 kSmallestPageLog2 = 12;
inline constexpr u8 kLargestPageLog2 = 30;

/// Where a key's context lies. Keys that differ by a multiple of the table's size cannot exist together.
constexpr u32 context_index(Key key) { return index_of(key) % kMostKeys; }

/// A shared region is always valid, and several keys may have its page list.
enum class KeyKind : u8 { Free, Region, SharedRegion, Window };

/// A key of any kind. Of `region`, a window needs only the key and the PD.
struct KeySettings {
    STORMSIM_RECORD(KeySettings);
    STORMSIM_FIELD(RegionSettings, region);
    STORMSIM_FIELD(u32, first_offset);   ///< In the first page
    STORMSIM_FIELD(u32, page_capacity);  ///< Entries from `first_page` that a fast registration may fill
    STORMSIM_FIELD(Key, source);         ///< If `has_source`, the region whose pages and length this one gets
    STORMSIM_FIELD(KeyKind, kind);
    STORMSIM_FIELD(bool, valid);  ///< If not, `region.access` only says whether remote rights may be given
    STORMSIM_FIELD(bool, has_source);
    STORMSIM_FIELD(u8, reserved);
};

struct SrqSettings {
    STORMSIM_RECORD(SrqSettings);
    STORMSIM_FIELD(u64, handle);  ///< Comes back in events
    STORMSIM_FIELD(HostAddress, ring);
    STORMSIM_FIELD(HostAddress, producers);
    STORMSIM_FIELD(u32, ring_bytes);
    STORMSIM_FIELD(u32, limit);
    STORMSIM_FIELD(PdNumber, pd);
    STORMSIM_ARRAY(u8, reserved, 6);
};

/// Asks for one event, when a receive is taken and fewer than `limit` are left. Zero asks for none.
struct SrqLimit {
    STORMSIM_RECORD(SrqLimit);
    STORMSIM_FIELD(u32, limit);
    STORMSIM_FIELD(u32, reserved);
};

}  // namespace stormsim
