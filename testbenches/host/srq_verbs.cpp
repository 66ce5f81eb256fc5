#include "testbenches/host/host_ring.h"
#include "testbenches/host/verbs_driver.h"

namespace stormsim {

SrqNumber VerbsDriver::create_srq(const SrqAttributes& attributes) {
    require(attributes.depth >= 1 && attributes.depth <= kDeepestQueue,
            "an SRQ holds from 1 to 32767 receives");
    require(attributes.sges <= kMostReceiveSges, "a shared receive has at most 6 SGEs");
    require(attributes.limit <= attributes.depth, "an SRQ's limit is at most its depth");
    Lease memory(ring_space_, SharedQueue::total_bytes(attributes));
    const HostAddress ring = ring_heap_ + memory.first();
    const SharedQueue queue(core_.memory, ring, attributes);
    const u32 index = srqs_.reserve();
    core_.create(srqs_, hmc::Object::Srq, HostCommand::CreateSrq, index,
                 SrqSettings{.handle = srqs_.handle(index),
                             .ring = ring,
                             .producers = queue.producers(),
                             .ring_bytes = SharedQueue::ring_bytes(attributes),
                             .limit = attributes.limit,
                             .pd = attributes.pd});
    srqs_.fill(index, {queue, std::move(memory)});
    return SrqNumber{index};
}

void VerbsDriver::modify_srq(SrqNumber srq, u32 limit) {
    require(limit <= srqs_.at(raw(srq)).queue.depth(), "an SRQ's limit is at most its depth");
    core_.commands.execute(HostCommand::ModifySrq, raw(srq), SrqLimit{limit});
}

void VerbsDriver::destroy_srq(SrqNumber srq) {
    require(srqs_.at(raw(srq)).users == 0, "a QP still uses the SRQ");
    core_.commands.execute(HostCommand::DestroySrq, raw(srq));
    srqs_.release(raw(srq));
}

PostResult VerbsDriver::post_srq_recv(SrqNumber srq, std::span<const ReceiveRequest> requests) {
    return srqs_.at(raw(srq)).queue.post(requests);
}

// The CQE of a destroyed QP may outlive the SRQ too.
void VerbsDriver::reaped(SrqNumber srq) {
    if (Srq* const record = srqs_.living(raw(srq))) {
        record->queue.reap();
    }
}

}  // namespace stormsim
