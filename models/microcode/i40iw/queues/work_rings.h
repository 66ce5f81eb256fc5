#pragma once

// Send and receive queues in which only a WQE's valid bit says that it has been posted. `work_ring::posted`
// is one while there may be a request.

#include "models/hsi/i40iw/rings.h"
#include "models/microcode/work_ring.h"

namespace stormsim::microcode::i40iw_queues {

// The flags in WorkRing::own.
inline constexpr u32 kOddPass = 0;
/// What was read ahead is so new that, if its first WQE is not valid, there is none.
inline constexpr u32 kFresh = 1;
inline constexpr u32 kTailIsBehind = 2;

constexpr bool is_valid_ring(HostAddress base, u32 bytes) {
    return raw(base) % i40iw::kQuantumBytes == 0 && (bytes & (bytes - 1)) == 0 &&
           bytes >= i40iw::kFewestQuanta * i40iw::kQuantumBytes &&
           bytes <= i40iw::kMostQuanta * i40iw::kQuantumBytes;
}

constexpr bool is_receive_wqe_size(u32 bytes) {
    return bytes == i40iw::kQuantumBytes || bytes == i40iw::kWqeLineBytes ||
           bytes == i40iw::kLargestReceiveWqe;
}

inline void expect_work(WorkRing& ring) {
    ring.doorbell = static_cast<u16>(ring.number + 1);
    ring.own[kFresh] = 0;
}

inline void open_ring(WorkRing& ring, bool is_receive) {
    if (is_receive) {
        ring.wqe_bytes =
            is_receive_wqe_size(ring.wqe_bytes) ? ring.wqe_bytes : u16{i40iw::kLargestReceiveWqe};
        expect_work(ring);
    }
}

template <u32 Capacity>
void advance(WorkRing& ring, Prefetch<Capacity>& prefetch) {
    ++ring.number;
    ring.position += ring.wqe_bytes;
    if (ring.position >= ring.bytes) {
        ring.position = 0;
        ring.own[kOddPass] ^= 1U;
    }
    ring.own[kTailIsBehind] = 1;
    expect_work(ring);
    // Only the first line of a WQE is ever read.
    prefetch.offset = static_cast<u16>(prefetch.offset + lesser<u32>(ring.wqe_bytes, i40iw::kWqeLineBytes));
    prefetch.requests = prefetch.offset < prefetch.bytes ? prefetch.requests : u16{0};
}

bool load(WorkRing& ring, SendPrefetch& prefetch, SendRequest& request, Step& step);
bool load(WorkRing& ring, ReceivePrefetch& prefetch, ReceiveRequest& request, Step& step);
void copy_inline(const SendPrefetch& prefetch, u32 bytes, u64* payload, Step& step);

/// Also for an SRQ. It leaves the request loaded, perhaps with a fault.
void decode_receive(const u8* wqe, u32 wqe_bytes, ReceiveRequest& request, Step& step);

}  // namespace stormsim::microcode::i40iw_queues
