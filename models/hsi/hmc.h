#pragma once

// The Host Memory Cache as a driver sees it. Each function has a flat private memory, in which an
// object's address is its type's base plus its index times its size. Descriptors are coded as on the X722.

#include "models/base/bit_field.h"

namespace stormsim::hmc {

/// Keys lie among the WideKeys if the driver has made room for any. A Key holds only a plain region.
enum class Object : u8 {
    Qp,
    Cq,
    Key,
    PageAddress,
    SentRequest,
    OutboundRead,
    InboundRead,
    IwarpQp,
    Srq,
    WideKey,
    QpImage,  ///< Half of a QP's context as its host gave it
    HashEntry,
    ArpEntry,
    PortBits,  ///< Of 64 TCP ports
    MulticastGroup,
    AddressVector,
};
inline constexpr u32 kObjectTypes = raw(Object::AddressVector) + 1;

/// Powers of two, so that no object crosses a page.
constexpr u32 bytes_of(Object object) {
    constexpr u32 kBytes[kObjectTypes] = {1024, 64, 32, 8, 16, 64, 32, 2048, 64, 64, 128, 64, 16, 8, 64, 64};
    return kBytes[raw(object)];
}

/// Entries in a QP's three rings (SentRequest, OutboundRead, InboundRead) are a power of two and at least
/// this many. A ring's first index is a multiple of this too.
inline constexpr u32 kRingGranule = 8;

inline constexpr u32 kPageBytes = 4096;
inline constexpr u32 kPagesPerSegment = 512;
inline constexpr u64 kSegmentBytes = u64{kPageBytes} * kPagesPerSegment;
inline constexpr u32 kMostSegments = 4096;

/// Page addresses in a leaf of a list of two levels.
inline constexpr u32 kLeafPages = 512;

/// Points at 2 MiB of host memory, or at one page of page descriptors.
struct SegmentDescriptor {
    STORMSIM_RECORD(SegmentDescriptor);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(valid, u64, 0, 0, 1);
    STORMSIM_BITS(direct, u64, 0, 1, 1);
    STORMSIM_BITS(page_count, u64, 0, 2, 10);  ///< Always 512
    STORMSIM_BITS(page_frame, u64, 0, 12, 52);
};

struct PageDescriptor {
    STORMSIM_RECORD(PageDescriptor);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 8;
    STORMSIM_BITS(valid, u64, 0, 0, 1);
    STORMSIM_BITS(page_frame, u64, 0, 12, 52);
};

/// Where the objects of one type lie in private memory.
struct ObjectRange {
    STORMSIM_RECORD(ObjectRange);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(count, u32, 0);
    STORMSIM_BITS(first_page, u32, 4);
};

/// Entries of the page-address table that the driver has rewritten, and the cache must forget.
struct PageListRange {
    STORMSIM_RECORD(PageListRange);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(first, u32, 0);
    STORMSIM_BITS(count, u32, 4);
};

}  // namespace stormsim::hmc
