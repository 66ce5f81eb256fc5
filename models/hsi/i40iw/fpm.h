#pragma once

// A function's private memory (FPM) as i40iw's driver sizes it: the query and commit buffers, and the objects
// that they count. The real chip's sizes and limits are not public, so these follow from our own objects.

#include "models/hsi/hmc.h"
#include "models/hsi/i40iw/tables.h"
#include "models/hsi/verbs.h"

namespace stormsim::i40iw::fpm {

/// In the order of the commit buffer.
enum class Type : u8 {
    Qp,
    Cq,
    Srq,
    HashEntry,
    Arp,
    PortTable,
    Region,
    TransmitFifo,
    TransmitFreeList,
    InboundRead,
    InboundFreeList,
    Timer,
    MulticastGroup,
    AddressVector,
    PageAddress,
};
inline constexpr u32 kTypes = raw(Type::PageAddress) + 1;

inline constexpr u32 kBufferBytes = 128;
inline constexpr u32 kBaseUnit = 512;

struct TypeFacts {
    u32 most;
    u32 bytes;
};

/// A QP's size covers its context, and the image of what the host gave. Half of the transmit FIFO is for
/// requests that have been sent, and half for our Reads. The free lists and timers get room that nothing
/// uses.
inline constexpr TypeFacts kFacts[kTypes] = {
    {kMostQps, 2 * hmc::bytes_of(hmc::Object::IwarpQp)},
    {kMostCqs, hmc::bytes_of(hmc::Object::Cq)},
    {kMostSrqs, hmc::bytes_of(hmc::Object::Srq)},
    {4 * kMostQps, hmc::bytes_of(hmc::Object::HashEntry)},
    {4096, hmc::bytes_of(hmc::Object::ArpEntry)},
    {1, 8192},
    {kMostKeys, hmc::bytes_of(hmc::Object::WideKey)},
    {2048 * kMostQps, 2 * hmc::bytes_of(hmc::Object::SentRequest)},
    {2048 * kMostQps, 4},
    {2 * kMostReads * kMostQps, hmc::bytes_of(hmc::Object::InboundRead)},
    {2 * kMostReads * kMostQps, 4},
    {kMostQps, 64},
    {kMostMulticastGroups, hmc::bytes_of(hmc::Object::MulticastGroup)},
    {65536, hmc::bytes_of(hmc::Object::AddressVector)},
    {1U << 28U, hmc::bytes_of(hmc::Object::PageAddress)},
};
constexpr const TypeFacts& facts_of(Type type) { return kFacts[raw(type)]; }

/// Each QP gets an equal part of the transmit FIFO and of the inbound Reads, rounded down to a power of two.
/// It needs at least these. Its ORD is at most a quarter of the first part, and its IRD half of the second.
inline constexpr u32 kFewestFifoEntries = 4 * hmc::kRingGranule;
inline constexpr u32 kFewestInboundReads = hmc::kRingGranule;

/// A VF's page lists start on a segment and take at most so many, since the chip remembers each. Assumed.
inline constexpr u32 kMostVfListSegments = 16;

// Assumed: the driver only multiplies or divides by these.
inline constexpr u32 kFreeListBlock = 64;
inline constexpr u32 kHashMultiplier = 4;
inline constexpr u32 kTimerBucket = 1;

struct Query {
    STORMSIM_RECORD(Query);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(first_segment, u32, 0, 0, 14);
    STORMSIM_BITS(segments, u32, 4, 0, 14);
    STORMSIM_BITS(ceqs, u32, 120, 0, 8);
    STORMSIM_BITS(hash_multiplier, u32, 120, 16, 4);
    STORMSIM_BITS(timer_bucket, u32, 124, 0, 16);
};

/// A type's word in the query buffer.
struct Limit {
    STORMSIM_RECORD(Limit);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(most, u32, 0);
    STORMSIM_BITS(size_log2, u32, 4);  ///< Of a free list, its block's entries
};

/// The port table has no word.
constexpr u32 query_offset(Type type) { return 8 * (raw(type) + (type < Type::PortTable ? 1U : 0U)); }

/// A type's word in the commit buffer. The driver writes the count, and the chip adds the base. The port
/// table's count is always taken as 1.
struct Grant {
    STORMSIM_RECORD(Grant);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(count, u32, 0);
    STORMSIM_BITS(base, u32, 4);  ///< In kBaseUnit. Types lie in order, and each starts on a page
};

constexpr u32 commit_offset(Type type) { return 8U * raw(type); }

}  // namespace stormsim::i40iw::fpm
