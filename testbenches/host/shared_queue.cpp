#include "testbenches/host/shared_queue.h"

#include "models/hsi/shared_ring.h"

namespace stormsim {

using shared_ring::kSharedElementBytes;
using shared_ring::SharedHeader;
using shared_ring::SharedProducers;
using shared_ring::SharedSge;

u32 CountedSharedQueue::ring_bytes(const SrqAttributes& attributes) {
    return attributes.depth * (1 + attributes.sges) * kSharedElementBytes;
}

u32 CountedSharedQueue::total_bytes(const SrqAttributes& attributes) {
    return round_up<u32>(ring_bytes(attributes) + SharedProducers::kBytes, 32);
}

CountedSharedQueue::CountedSharedQueue(DriverMemory& memory, HostAddress ring,
                                       const SrqAttributes& attributes)
    : memory_(memory), ring_(ring), attributes_(attributes) {
    publish();
}

PostResult CountedSharedQueue::post(std::span<const ReceiveRequest> requests) {
    PostResult result;
    for (const ReceiveRequest& request : requests) {
        if (request.sges.size() > attributes_.sges || outstanding_ == attributes_.depth) {
            result.refusal = request.sges.size() > attributes_.sges ? Refusal::Invalid : Refusal::QueueFull;
            break;
        }
        alignas(8) u8 element[kSharedElementBytes] = {};
        SharedHeader::id.set(element, request.id);
        SharedHeader::sge_count.set(element, request.sges.size());
        push(element);
        for (const Sge& sge : request.sges) {
            SharedSge::address.set(element, raw(sge.address));
            SharedSge::length.set(element, sge.bytes);
            SharedSge::key.set(element, raw(sge.key));
            push(element);
        }
        ++requests_;
        ++outstanding_;
        ++result.posted;
    }
    if (result.posted > 0) {
        publish();
    }
    return result;
}

void CountedSharedQueue::push(std::span<const u8> element) {
    memory_.store(ring_ + offset_, element);
    offset_ = (offset_ + kSharedElementBytes) % ring_bytes(attributes_);
    ++elements_;
}

void CountedSharedQueue::publish() {
    alignas(8) u8 counts[SharedProducers::kBytes] = {};
    SharedProducers::elements.set(counts, elements_);
    SharedProducers::requests.set(counts, requests_);
    memory_.store(producers(), counts);
}

}  // namespace stormsim
