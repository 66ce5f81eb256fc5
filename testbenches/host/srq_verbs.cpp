#include <limits>

#include "testbenches/host/host_ring.h"
#include "testbenches/host/verbs_driver.h"

namespace stormsim {

XrcDomain VerbsDriver::allocate_xrc_domain() {
    require(!manager_, "only RoCE has XRC");
    require(xrc_domains_ < std::numeric_limits<u16>::max(), "there are no more XRC domains");
    return XrcDomain{++xrc_domains_};
}

void VerbsDriver::require_xrc_domain(XrcDomain domain) const {
    require(domain != XrcDomain::None && raw(domain) <= xrc_domains_, "no such XRC domain");
}

SrqNumber VerbsDriver::create_srq(const SrqAttributes& attributes) {
    require(attributes.depth >= 1 && attributes.depth <= kDeepestQueue,
            "an SRQ holds from 1 to 32767 receives");
    require(attributes.sges <= kMostReceiveSges, "a shared receive has at most 6 SGEs");
    require(attributes.limit <= attributes.depth, "an SRQ's limit is at most its depth");
    require(!attributes.report_empty || !manager_, "only RoCE reports an empty SRQ");
    Srq srq;
    Cq* xrc_cq = nullptr;
    if (attributes.domain != XrcDomain::None) {
        require_xrc_domain(attributes.domain);
        xrc_cq = &cqs_.at(raw(attributes.cq));
        srq.xrc_cq = attributes.cq;
    }
    const u32 index = srqs_.reserve();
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
    if (const std::optional<UserSrq>& user = attributes.user) {
        settings = {.ring = user->ring, .producers = user->producers, .ring_bytes = user->ring_bytes};
    }
    settings.handle = srqs_.handle(index);
    settings.limit = attributes.limit;
    settings.pd = attributes.pd;
    settings.domain = attributes.domain;
    settings.xrc_cq = static_cast<u16>(srq.xrc_cq.value_or(CqNumber{}));
    settings.empty_event = attributes.report_empty ? EmptyEvent::Armed : EmptyEvent::Never;
    core_.create(srqs_, hmc::Object::Srq, HostCommand::CreateSrq, index, settings);
    srqs_.fill(index, std::move(srq));
    if (xrc_cq != nullptr) {
        ++xrc_cq->users;
    }
    return SrqNumber{index};
}

void VerbsDriver::modify_srq(SrqNumber srq, u32 limit) {
    require(limit <= srqs_.at(raw(srq)).queue->depth(), "an SRQ's limit is at most its depth");
    core_.commands.execute(HostCommand::ModifySrq, raw(srq), SrqLimit{limit});
}

void VerbsDriver::destroy_srq(SrqNumber srq) {
    require(srqs_.at(raw(srq)).users == 0, "a QP still uses the SRQ");
    core_.commands.execute(HostCommand::DestroySrq, raw(srq));
    if (const std::optional<CqNumber> cq = srqs_.at(raw(srq)).xrc_cq) {
        --cqs_.at(raw(*cq)).users;
    }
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
