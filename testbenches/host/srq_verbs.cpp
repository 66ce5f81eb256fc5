#include "testbenches/host/host_ring.h"
#include "testbenches/host/verbs_driver.h"

namespace stormsim {

SrqNumber VerbsDriver::create_srq(const SrqAttributes& attributes) {
    require(attributes.depth >= 1 && attributes.depth <= kDeepestQueue,
            "an SRQ holds from 1 to 32767 receives");
    require(attributes.sges <= kMostReceiveSges, "a shared receive has at most 6 SGEs");
    require(attributes.limit <= attributes.depth, "an SRQ's limit is at most its depth");
    const u32 index = srqs_.reserve();
    Srq srq;
    try {
        srq.queue = device_->make_srq(SrqNumber{index}, attributes);
        if (!srq.queue) {
            const Lease& memory =
                srq.memory.emplace(ring_space_, CountedSharedQueue::total_bytes(attributes));
            srq.queue =
                std::make_unique<CountedSharedQueue>(core_.memory, ring_heap_ + memory.first(), attributes);
        }
    } catch (const VerbsError&) {
        srqs_.release(index);
        throw;
    }
    SrqSettings settings = srq.queue->place();
    settings.handle = srqs_.handle(index);
    settings.limit = attributes.limit;
    settings.pd = attributes.pd;
    core_.create(srqs_, hmc::Object::Srq, HostCommand::CreateSrq, index, settings);
    srqs_.fill(index, std::move(srq));
    return SrqNumber{index};
}

void VerbsDriver::modify_srq(SrqNumber srq, u32 limit) {
    require(limit <= srqs_.at(raw(srq)).queue->depth(), "an SRQ's limit is at most its depth");
    core_.commands.execute(HostCommand::ModifySrq, raw(srq), SrqLimit{limit});
}

void VerbsDriver::destroy_srq(SrqNumber srq) {
    require(srqs_.at(raw(srq)).users == 0, "a QP still uses the SRQ");
    core_.commands.execute(HostCommand::DestroySrq, raw(srq));
    srqs_.release(raw(srq));
}

PostResult VerbsDriver::post_srq_recv(SrqNumber srq, std::span<const ReceiveRequest> requests) {
    return srqs_.at(raw(srq)).queue->post(requests);
}

// The CQE of a destroyed QP may outlive the SRQ too.
void VerbsDriver::reaped(SrqNumber srq) {
    if (SharedQueue* const queue = shared_queue(srq)) {
        queue->reap();
    }
}

SharedQueue* VerbsDriver::shared_queue(SrqNumber srq) {
    const Srq* const record = srqs_.living(raw(srq));
    return record != nullptr ? record->queue.get() : nullptr;
}

}  // namespace stormsim
