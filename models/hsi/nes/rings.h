#pragma once

// NetEffect's WQEs and CQEs, as libnes has them. Binds, fast registrations, local invalidations and the wait
// for an FPDU are only in Linux's driver.

#include "models/base/bit_field.h"
#include "models/hsi/verbs.h"

namespace stormsim::nes {

inline constexpr u32 kWqeBytes = 128;
inline constexpr u32 kFragments = 4;
inline constexpr u32 kMostInline = 64;

enum class Opcode : u8 {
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
};

/// No WQE counts its fragments. They end where their lengths reach the total.
struct WqeFragment {
    STORMSIM_RECORD(WqeFragment);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 16;
    STORMSIM_BITS(address, u64, 0);
    STORMSIM_BITS(length, u32, 8);
    STORMSIM_BITS(key, u32, 12);
};

/// What send and receive WQEs share.
struct Wqe {
    STORMSIM_RECORD(Wqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kReceiveFragments = 32;  ///< Offset
    STORMSIM_BITS(total, u32, 4);
    STORMSIM_BITS(index, u64, 8, 0, 9);
    STORMSIM_BITS(owner, u64, 8, 10, 54);
    STORMSIM_BITS(id, u64, 16);
};

struct SendWqe {
    STORMSIM_RECORD(SendWqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kInlineData = 48;  ///< These two are offsets
    static constexpr u32 kSendFragments = 64;
    STORMSIM_BITS(opcode, u32, 0, 0, 6);
    STORMSIM_BITS(awaits_fpdu, u32, 0, 15, 1);  ///< Later requests do
    STORMSIM_BITS(streaming, u32, 0, 23, 1);    ///< Whatever its opcode, it goes as it is
    STORMSIM_BITS(is_inline, u32, 0, 28, 1);
    STORMSIM_BITS(read_fence, u32, 0, 29, 1);
    STORMSIM_BITS(local_fence, u32, 0, 30, 1);
    STORMSIM_BITS(signalled, u32, 0, 31, 1);
    STORMSIM_BITS(invalidated_key, u32, 28);
    STORMSIM_BITS(remote_address, u64, 32);
    STORMSIM_BITS(remote_length, u32, 40);  ///< A Read has no other length
    STORMSIM_BITS(remote_key, u32, 44);
};

/// A bind, a fast registration or a local invalidation.
struct KeyWqe {
    STORMSIM_RECORD(KeyWqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u8 kSmallPageLog2 = 12;
    static constexpr u8 kLargePageLog2 = 21;
    STORMSIM_BITS(zero_based, u32, 0, 6, 1);
    STORMSIM_BITS(large_pages, u32, 0, 7, 1);
    STORMSIM_BITS(local_read, u32, 0, 16, 1);
    STORMSIM_BITS(local_write, u32, 0, 17, 1);
    STORMSIM_BITS(remote_read, u32, 0, 18, 1);
    STORMSIM_BITS(remote_write, u32, 0, 19, 1);
    STORMSIM_BITS(may_bind, u32, 0, 20, 1);
    STORMSIM_BITS(region, u32, 24);  ///< Or the key to invalidate
    STORMSIM_BITS(key, u32, 28);
    STORMSIM_BITS(length, u64, 32);
    STORMSIM_BITS(address, u64, 40);  ///< Of a zero-based region, the offset in its first page
    STORMSIM_BITS(page_list, u64, 48);
    STORMSIM_BITS(page_list_bytes, u32, 56);
};

/// Software clears the last word when it has read one.
struct Cqe {
    STORMSIM_RECORD(Cqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 32;
    static constexpr u32 kFlagsOffset = 28;
    STORMSIM_BITS(length, u32, 0);
    STORMSIM_BITS(index, u64, 8, 0, 9);
    STORMSIM_BITS(owner, u64, 8, 10, 54);  ///< The low bits of the context's token
    STORMSIM_BITS(key, u32, 16);
    STORMSIM_BITS(qp, u32, 20);
    STORMSIM_BITS(minor, u16, 24);
    STORMSIM_BITS(major, u16, 26);
    STORMSIM_BITS(opcode, u32, 28, 0, 6);
    STORMSIM_BITS(invalidated, u32, 28, 6, 1);
    STORMSIM_BITS(error, u32, 28, 7, 1);
    STORMSIM_BITS(send_queue, u32, 28, 8, 1);
    STORMSIM_BITS(solicited, u32, 28, 9, 1);
    STORMSIM_BITS(valid, u32, 28, 31, 1);
};

inline constexpr u16 kFlushCode = 1;         ///< Both major and minor
inline constexpr u16 kVerbsStatus = 0x8000;  ///< A major code whose minor one is an ibv_wc_status

/// The ibv_wc_status, by Status.
inline constexpr u8 kVerbsStatuses[] = {0, 7, 1, 2, 4, 8, 6, 9, 10, 11, 13, 12, 5, 21, 16};
static_assert(sizeof kVerbsStatuses == kStatusCount);

}  // namespace stormsim::nes
