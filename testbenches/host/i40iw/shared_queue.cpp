#include "testbenches/host/i40iw/shared_queue.h"

#include <bit>
#include <numeric>

#include "testbenches/host/driver_core.h"
#include "testbenches/host/i40iw/wqes.h"
#include "testbenches/host/sparse_memory.h"

namespace stormsim::i40iw {
namespace {

// A receive's context: its SRQ's number, a few bits that tell SRQs with one number apart, and its ticket.
constexpr u32 kTicketBits = 13;
constexpr u32 kSerialBits = 4;
constexpr u32 kMostSharedSlots = kMostQuanta * kQuantumBytes / kSharedWqeBytes;
static_assert(kMostSharedSlots <= 1U << kTicketBits && kMostSrqs <= 1U << (32 - kTicketBits - kSerialBits));

u32 shared_slots_for(const SrqAttributes& attributes) {
    require(attributes.sges <= kMostWqeFragments, "a shared receive of i40iw has at most 3 SGEs");
    require(attributes.depth < kMostSharedSlots, "an SRQ of i40iw holds at most 8191 receives");
    return std::bit_ceil(attributes.depth + 1);
}

u32 shared_stamp(SrqNumber number, HostAddress ring) {
    const auto serial = static_cast<u32>(raw(ring) / SparseMemory::kLargestMapping % (1U << kSerialBits));
    return ((raw(number) << kSerialBits) | serial) << kTicketBits;
}

}  // namespace

I40iwSharedQueue::I40iwSharedQueue(DriverMemory& memory, SrqNumber number, const SrqAttributes& attributes)
    : memory_(memory),
      sges_(attributes.sges),
      slots_(shared_slots_for(attributes)),
      ring_(memory.map(slots_ * kSharedWqeBytes + kShadowBytes)),
      stamp_(shared_stamp(number, ring_)),
      ids_(attributes.depth),
      free_tickets_(attributes.depth) {
    std::iota(free_tickets_.rbegin(), free_tickets_.rend(), 0U);
}

SrqSettings I40iwSharedQueue::place() const {
    const u32 bytes = slots_ * kSharedWqeBytes;
    return {.ring = ring_, .producers = ring_ + bytes, .ring_bytes = bytes};
}

// The chip takes WQEs in order, so while a ticket is free it has taken the one at the head.
PostResult I40iwSharedQueue::post(std::span<const ReceiveRequest> requests) {
    PostResult result;
    for (const ReceiveRequest& request : requests) {
        if (request.sges.size() > sges_ || free_tickets_.empty()) {
            result.refusal = request.sges.size() > sges_ ? Refusal::Invalid : Refusal::QueueFull;
            break;
        }
        const u32 ticket = free_tickets_.back();
        free_tickets_.pop_back();
        ids_[ticket] = request.id;
        store_receive(memory_, ring_ + head_ % slots_ * kSharedWqeBytes, request.sges, stamp_ | ticket,
                      head_ / slots_ % 2 == 0);
        ++head_;
        ++result.posted;
    }
    return result;
}

SrqNumber I40iwSharedQueue::number_in(u32 context) {
    return SrqNumber{context >> (kTicketBits + kSerialBits)};
}

std::optional<u64> I40iwSharedQueue::retire(u32 context) {
    const u32 ticket = context ^ stamp_;
    if (ticket >= ids_.size() || !ids_[ticket]) {
        return std::nullopt;
    }
    free_tickets_.push_back(ticket);
    return std::exchange(ids_[ticket], std::nullopt);
}

}  // namespace stormsim::i40iw
