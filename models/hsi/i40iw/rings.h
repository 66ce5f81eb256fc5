#pragma once

// The work and completion queues of i40iw. The bits are those of i40iw_d.h, and the offsets of their words
// those of the provider libraries.

#include "models/base/bit_field.h"
#include "models/hsi/cause.h"

namespace stormsim::i40iw {

/// A WQE is made of quanta, and every index of a work queue counts them.
inline constexpr u32 kQuantumBytes = 32;
/// A WQE of two quanta starts a line.
inline constexpr u32 kWqeLineBytes = 64;
inline constexpr u32 kFewestQuanta = 4;
inline constexpr u32 kMostQuanta = 16384;  ///< An index has 14 bits
inline constexpr u32 kMostWqeFragments = 3;
inline constexpr u32 kMostWqeInlineBytes = 48;
inline constexpr u32 kLargestReceiveWqe = 128;
inline constexpr u32 kShadowBytes = 64;

enum class WorkOpcode : u8 {
    Write = 0,
    Read = 1,
    Send = 3,
    SendInvalidate = 4,
    SendSolicited = 5,
    SendSolicitedInvalidate = 6,
    Bind = 8,
    FastRegister = 9,
    LocalInvalidate = 10,
    ReadInvalidate = 11,
    Nop = 12,
    WriteSolicited = 13,  ///< Not in the header, but libirdma posts it. iWARP has only the plain Write
};

/// For a send or a receive queue, and an SRQ. The header is the last word of the first quantum.
struct Wqe {
    STORMSIM_RECORD(Wqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(remote_address, u64, 16);
    STORMSIM_BITS(completion_context, u64, 16);  ///< Of a receive
    STORMSIM_BITS(header, u64, 24);
    STORMSIM_BITS(remote_key, u32, 24);
    STORMSIM_BITS(opcode, u32, 28, 0, 6);
    STORMSIM_BITS(more_fragments, u32, 28, 6, 3);
    STORMSIM_BITS(inline_bytes, u32, 28, 16, 7);
    STORMSIM_BITS(is_inline, u32, 28, 25, 1);
    STORMSIM_BITS(streaming, u32, 28, 26, 1);
    STORMSIM_BITS(awaits_fpdu, u32, 28, 27, 1);
    STORMSIM_BITS(read_fence, u32, 28, 28, 1);
    STORMSIM_BITS(local_fence, u32, 28, 29, 1);
    STORMSIM_BITS(signalled, u32, 28, 30, 1);
    STORMSIM_BITS(valid, u32, 28, 31, 1);  ///< 1 on the first pass over the ring, 0 on the second
};

struct WqeFragment {
    STORMSIM_RECORD(WqeFragment);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 16;
    STORMSIM_BITS(address, u64, 0);
    STORMSIM_BITS(length, u32, 8);
    STORMSIM_BITS(key, u32, 12);
};

/// Fragments and inline data skip the second half of the first quantum.
constexpr u32 offset_in_wqe(u32 body_offset) {
    return body_offset < WqeFragment::kBytes ? body_offset : body_offset + WqeFragment::kBytes;
}

constexpr u32 wqe_bytes_for(u32 body_bytes) {
    return body_bytes <= WqeFragment::kBytes ? kQuantumBytes : kWqeLineBytes;
}

/// What a bind, a fast registration and a local invalidation have in place of a fragment.
struct StagWqe {
    STORMSIM_RECORD(StagWqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(address, u64, 0);  ///< Of a zero-based registration, the offset in its first page
    STORMSIM_BITS(parent_key, u32, 8);
    STORMSIM_BITS(key, u32, 12);  ///< Of the window, or the one to invalidate
    STORMSIM_BITS(window_bytes, u64, 16);
    STORMSIM_BITS(first_entry_high, u32, 8, 0, 12);
    STORMSIM_BITS(page_list_frame, u64, 8, 12, 52);
    STORMSIM_BITS(region_bytes, u64, 16, 0, 41);
    STORMSIM_BITS(first_entry_low, u32, 20, 16, 16);
    STORMSIM_BITS(region_key, u32, 24);
    STORMSIM_BITS(copies_page_list, u32, 28, 11, 1);
    STORMSIM_BITS(page_list_size, u32, 28, 12, 2);  ///< A ListSize
    STORMSIM_BITS(page_size, u32, 28, 14, 2);       ///< An index of kWqePageLog2
    STORMSIM_BITS(rights, u32, 28, 16, 5);          ///< As in a command
    STORMSIM_BITS(address_based, u32, 28, 21, 1);
    STORMSIM_BITS(type_1_window, u32, 28, 22, 1);  ///< Reserved in the header, but libirdma sets it
};

inline constexpr u8 kWqePageLog2[] = {12, 21};
inline constexpr u32 kPageListFrameLog2 = 12;

struct Cqe {
    STORMSIM_RECORD(Cqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 32;
    static constexpr u32 kWideBytes = 64;  ///< The distance between CQEs that avoid memory conflicts
    STORMSIM_BITS(length, u32, 0);
    /// The header calls it the TCP sequence number. For a receive of an SRQ it has the low half of the WQE's
    /// completion context (assumed), and otherwise zero.
    STORMSIM_BITS(shared_context, u32, 4);
    STORMSIM_BITS(qp_handle, u64, 8);
    STORMSIM_BITS(invalidated_key, u32, 16);
    STORMSIM_BITS(return_value, u32, 16);  ///< Of a command
    STORMSIM_BITS(qp, u32, 20, 0, 18);
    STORMSIM_BITS(code, u32, 24);  ///< The next two
    STORMSIM_BITS(minor_error, u16, 24);
    STORMSIM_BITS(major_error, u16, 26);
    STORMSIM_BITS(wqe_index, u32, 28, 0, 14);
    STORMSIM_BITS(shared, u32, 28, 20, 1);
    STORMSIM_BITS(invalidated, u32, 28, 21, 1);
    STORMSIM_BITS(solicited, u32, 28, 22, 1);
    STORMSIM_BITS(error, u32, 28, 23, 1);
    STORMSIM_BITS(opcode, u32, 28, 24, 6);
    STORMSIM_BITS(is_send, u32, 28, 30, 1);
    STORMSIM_BITS(valid, u32, 28, 31, 1);
};

/// A CQ holds one CQE fewer than its ring has room for.
inline constexpr u32 kFewestCqEntries = 2;
inline constexpr u32 kMostCqRingEntries = 0x3ffff;

inline constexpr u32 kFlushMajorError = 1;

/// The minor errors of a flush, as libirdma reads them.
enum class FlushReason : u8 {
    General = 1,
    Protection,
    RemoteAccess,
    LocalQpOperation,
    RemoteOperation,
    LocalLength,
    Fatal,
    RetryExceeded,
    Bind,
    RemoteInvalidRequest,
};

/// By FlushReason.
inline constexpr Status kFlushStatuses[] = {
    Status::General,          Status::Flushed,          Status::LocalProtection,     Status::RemoteAccess,
    Status::LocalQpOperation, Status::RemoteOperation,  Status::LocalLength,         Status::General,
    Status::RetryExceeded,    Status::MemoryManagement, Status::RemoteInvalidRequest};

constexpr u32 flush_code(FlushReason reason) { return (kFlushMajorError << 16U) | raw(reason); }

/// For the first request that a flush ends. The chip only passes the code on, so our driver keeps the cause
/// in the high byte of the minor error. Cause::None gives a plain flush.
constexpr u32 flush_code(Cause cause) {
    FlushReason reason = cause == Cause::None ? FlushReason::General : FlushReason::Fatal;
    for (u8 each = raw(FlushReason::General); each <= raw(FlushReason::RemoteInvalidRequest); ++each) {
        reason = kFlushStatuses[each] == status_of(cause) ? FlushReason{each} : reason;
    }
    return flush_code(reason) | (u32{raw(cause)} << 8U);
}

/// The chip writes it.
struct QpShadow {
    STORMSIM_RECORD(QpShadow);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(send_tail, u32, 0, 0, 14);
};

/// The host writes it.
struct CqShadow {
    STORMSIM_RECORD(CqShadow);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kUsedBytes = 40;
    static constexpr u32 kArmingOffset = 32;
    STORMSIM_BITS(consumer, u32, 0, 0, 20);
    STORMSIM_BITS(select, u32, 32, 0, 14);  ///< How many resizes lie before the ring that `consumer` is in
    STORMSIM_BITS(arm_any, u32, 32, 14, 1);
    STORMSIM_BITS(arm_solicited, u32, 32, 15, 1);
    STORMSIM_BITS(arm_sequence, u32, 32, 16, 2);
};

}  // namespace stormsim::i40iw
