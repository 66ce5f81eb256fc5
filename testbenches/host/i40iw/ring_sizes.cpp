#include <algorithm>
#include <bit>

#include "testbenches/host/driver_core.h"
#include "testbenches/host/i40iw/work_queues.h"

namespace stormsim::i40iw {
namespace {

/// Beside the cleared ones: slot 0, a NOP before the oldest request, and the quantum that is marked behind
/// the newest.
constexpr u32 kSpareQuanta = 2 * kClearedQuanta + 3;

constexpr bool is_ring_size(u32 bytes) {
    return std::has_single_bit(bytes) && bytes >= kFewestQuanta * kQuantumBytes &&
           bytes <= kMostQuanta * kQuantumBytes;
}

}  // namespace

u32 most_send_body(const QpAttributes& attributes) {
    return std::max(lesser(attributes.sges, kMostWqeFragments) * WqeFragment::kBytes,
                    lesser(attributes.inline_bytes, kMostWqeInlineBytes));
}

RingSizes ring_sizes_for(const QpAttributes& attributes) {
    if (const std::optional<UserQueues>& user = attributes.user) {
        require(is_ring_size(user->send_bytes) && is_ring_size(user->receive_bytes),
                "a ring of i40iw is a power of two, from 4 to 16384 quanta");
        return {user->send_bytes, user->receive_bytes};
    }
    const u64 sends =
        u64{attributes.send_depth} * wqe_bytes_for(most_send_body(attributes)) / kQuantumBytes + kSpareQuanta;
    const u64 receives = attributes.srq == SrqNumber::None
                             ? (u64{attributes.receive_depth} + 1) * kQuantaPerReceive
                             : kFewestQuanta;
    require(sends <= kMostQuanta,
            "a send queue of i40iw holds at most 8062 requests, or 16125 of one quantum");
    require(receives <= kMostQuanta, "a receive queue of i40iw holds at most 4095 requests");
    return {static_cast<u32>(std::bit_ceil(sends)) * kQuantumBytes,
            static_cast<u32>(std::bit_ceil(receives)) * kQuantumBytes};
}

}  // namespace stormsim::i40iw
