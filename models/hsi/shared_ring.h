#pragma once

// A shared receive queue, as libqedr writes it. Everest's format is not public, so it has this one too.
// There is no doorbell: the chip reads the producers when it needs to.

#include "models/base/bit_field.h"
#include "models/base/reflect.h"

namespace stormsim::shared_ring {

/// A WQE is a header and its SGEs, an element each. It may wrap round the end of the ring.
inline constexpr u32 kSharedElementBytes = 16;

struct SharedHeader {
    STORMSIM_RECORD(SharedHeader);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(id, u64, 0);
    STORMSIM_BITS(sge_count, u8, 8);
};

struct SharedSge {
    STORMSIM_RECORD(SharedSge);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(address, u64, 0);
    STORMSIM_BITS(length, u32, 8);
    STORMSIM_BITS(key, u32, 12);
};

/// Both count from the SRQ's creation.
struct SharedProducers {
    STORMSIM_RECORD(SharedProducers);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 8;
    STORMSIM_BITS(elements, u32, 0);
    STORMSIM_BITS(requests, u32, 4);
};

}  // namespace stormsim::shared_ring
