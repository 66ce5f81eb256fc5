#pragma once

// WQEs and CQEs of the Everest personality. Opcodes and the sizes of receive WQEs are the vendor's. No layout
// is public, so those are ours.

#include "models/base/bit_field.h"
#include "models/hsi/everest/codes.h"

namespace stormsim::everest {

/// Send and receive queues are rings of slots, with no valid bit. A WQE may wrap round the end.
inline constexpr u32 kSlotShift = 6;
inline constexpr u32 kSlotBytes = 1U << kSlotShift;
inline constexpr u32 kWqeHeaderBytes = 32;
inline constexpr u32 kSgeBytes = 16;

constexpr u32 slots_for_body(u32 bytes) { return divide_up(kWqeHeaderBytes + bytes, kSlotBytes); }
inline constexpr u32 kMostSendSlots = slots_for_body(kMostIwarpInlineBytes);

inline constexpr u32 kSmallReceiveSges = 2;  ///< In one slot
inline constexpr u32 kBigReceiveSges = 6;    ///< In two
static_assert(slots_for_body(kSmallReceiveSges * kSgeBytes) == 1);
static_assert(slots_for_body(kBigReceiveSges * kSgeBytes) == 2 && kBigReceiveSges == kMostReceiveSges);

inline constexpr u8 kInlineOpcode = 0x40;    ///< Added to a Write or a Send
inline constexpr u8 kInternalOpcode = 0x80;  ///< Of what changes a key

/// Those below 8 are RDMAP's. That of a Read Response, 2, is no WQE's, and nor is 0xff.
enum class SendOperation : u8 {
    Write = 0,
    Read = 1,
    Send = 3,
    SendInvalidate = 4,
    SendSolicited = 5,
    SendSolicitedInvalidate = 6,
    Terminate = 7,
    ReadInvalidate = kInternalOpcode | 1,
    BindWindow = kInternalOpcode | 8,
    FastRegister = kInternalOpcode | 9,
    LocalInvalidate = kInternalOpcode | 10,
};

/// The header of every send WQE. SGEs, inline data or a KeyWqe follow.
struct SendWqe {
    STORMSIM_RECORD(SendWqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(opcode, u8, 0);
    STORMSIM_BITS(signalled, u8, 1, 0, 1);
    STORMSIM_BITS(read_fence, u8, 1, 1, 1);
    STORMSIM_BITS(local_fence, u8, 1, 2, 1);
    STORMSIM_BITS(slots, u8, 2);
    STORMSIM_BITS(sge_count, u8, 3);
    STORMSIM_BITS(length, u32, 4);
    STORMSIM_BITS(address, u64, 8);  ///< The peer's, or where a window or a region starts
    STORMSIM_BITS(key, u32, 16);     ///< The peer's, or the one to change
    STORMSIM_BITS(terminate_code, u16, 20);
};

/// The rest of a bind or a fast registration. Offsets count from the start of the WQE.
struct KeyWqe {
    STORMSIM_RECORD(KeyWqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(length, u64, 32);
    STORMSIM_BITS(page_list, u64, 40);
    STORMSIM_BITS(region, u32, 48);
    STORMSIM_BITS(pages, u32, 52);
    STORMSIM_BITS(first_offset, u32, 56);
    STORMSIM_BITS(access, u8, 60);  ///< An Access
    STORMSIM_BITS(page_log2, u8, 61);
    STORMSIM_BITS(zero_based, u8, 62, 0, 1);
};

struct ReceiveWqe {
    STORMSIM_RECORD(ReceiveWqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(slots, u8, 2);
    STORMSIM_BITS(sge_count, u8, 3);
};

struct WqeSge {
    STORMSIM_RECORD(WqeSge);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(address, u64, 0);
    STORMSIM_BITS(length, u32, 8);
    STORMSIM_BITS(key, u32, 12);
};

/// The only type of CQE that the vendor names.
inline constexpr u8 kNonAggregatedCqe = 1;

/// It completes every request of its queue up to `consumer`, which counts them modulo 65536. A flush holds
/// for them all; any other status is that of the last, and those before it succeeded.
struct Cqe {
    STORMSIM_RECORD(Cqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 32;
    STORMSIM_BITS(consumer, u16, 0);
    STORMSIM_BITS(status, u8, 2);  ///< A Code
    STORMSIM_BITS(type, u8, 3, 0, 2);
    STORMSIM_BITS(toggle, u8, 3, 2, 1);  ///< 1 on the first pass over the ring
    STORMSIM_BITS(invalidated, u8, 3, 3, 1);
    STORMSIM_BITS(solicited, u8, 3, 4, 1);
    STORMSIM_BITS(queue, u8, 3, 5, 3);  ///< A QueueType
    STORMSIM_BITS(length, u32, 4);
    STORMSIM_BITS(qp_handle, u64, 8);
    STORMSIM_BITS(shared_id, u64, 16);  ///< Of a receive from an SRQ, in place of `consumer`
    STORMSIM_BITS(key, u32, 24);        ///< If `invalidated`
    STORMSIM_BITS(srq, u16, 28);
};

}  // namespace stormsim::everest
