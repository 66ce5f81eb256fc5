#include <algorithm>
#include <bit>

#include "testbenches/host/host_ring.h"
#include "testbenches/host/verbs_driver.h"

namespace stormsim {
namespace {

SpillRing ring_of(const std::optional<Lease>& entries) {
    return entries ? SpillRing{static_cast<u32>(entries->first()), static_cast<u32>(entries->count())}
                   : SpillRing{};
}

}  // namespace

std::optional<Lease> VerbsDriver::spill_ring(hmc::Object object, RangeAllocator& allocator, u32 entries) {
    if (device_->places_spill_rings()) {
        return std::nullopt;
    }
    return core_.lease(object, allocator, std::bit_ceil(std::max(entries, hmc::kRingGranule)));
}

QpNumber VerbsDriver::create_qp(const QpAttributes& attributes) {
    using hmc::Object;
    require(attributes.send_depth <= kDeepestQueue && attributes.receive_depth <= kDeepestQueue,
            "a queue holds at most 32767 requests");
    require(attributes.outbound_reads <= kMostReads && attributes.inbound_reads <= kMostReads,
            "at most 64 Reads can be outstanding");
    Cq& send_cq = cqs_.at(raw(attributes.send_cq));
    Cq& receive_cq = cqs_.at(raw(attributes.receive_cq));
    Srq* const srq = attributes.srq == SrqNumber::None ? nullptr : &srqs_.at(raw(attributes.srq));

    const RingSizes sizes = device_->ring_sizes(attributes);
    Lease rings(ring_space_, sizes.send_bytes + sizes.receive_bytes);
    // An iWARP QP keeps a Read of the peer's until its response is acknowledged, and logs that as sent.
    const u32 responses = manager_ ? attributes.inbound_reads : 0;
    auto sent = spill_ring(Object::SentRequest, sent_requests_,
                           lesser(attributes.send_depth + responses, kDeepestQueue));
    auto outbound = spill_ring(Object::OutboundRead, outbound_reads_, attributes.outbound_reads);
    auto inbound = spill_ring(Object::InboundRead, inbound_reads_, attributes.inbound_reads + responses);

    const u32 index = qps_.reserve();
    const QpSettings settings{.handle = qps_.handle(index),
                              .send_ring = ring_heap_ + rings.first(),
                              .receive_ring = ring_heap_ + (rings.first() + sizes.send_bytes),
                              .send_ring_bytes = sizes.send_bytes,
                              .receive_ring_bytes = sizes.receive_bytes,
                              .send_cq = attributes.send_cq,
                              .receive_cq = attributes.receive_cq,
                              .sent_requests = ring_of(sent),
                              .outbound_reads = ring_of(outbound),
                              .inbound_reads = ring_of(inbound),
                              .pd = attributes.pd,
                              .personality = settings_.personality,
                              .rights = attributes.rights,
                              .srq = attributes.srq};
    core_.create(qps_, manager_ ? Object::IwarpQp : Object::Qp,
                 manager_ ? HostCommand::CreateIwarpQp : HostCommand::CreateQp, index, settings);
    qps_.fill(index, {device_->make_queues(index, attributes, settings), attributes, std::move(rings),
                      std::move(sent), std::move(outbound), std::move(inbound)});
    ++send_cq.users;
    ++receive_cq.users;
    if (srq != nullptr) {
        ++srq->users;
    }
    if (manager_) {
        manager_->add_qp(settings.handle, {attributes.inbound_reads, attributes.outbound_reads},
                         {attributes.pd, attributes.rights});
    }
    return qp_number(index);
}

void VerbsDriver::connect_qp(QpNumber number, const ConnectionSettings& settings) {
    require(!manager_, "an iWARP QP is connected by the connection manager");
    Qp& qp = qps_.at(index_of(number));
    require(settings.outbound_read_limit <= qp.attributes.outbound_reads &&
                settings.inbound_read_limit <= qp.attributes.inbound_reads,
            "a Read limit is above the one that the QP was created for");
    core_.commands.execute(HostCommand::ConnectQp, index_of(number), settings);
    qp.takes_sends = true;
}

void VerbsDriver::move_to_error(QpNumber number) {
    Qp& qp = qps_.at(index_of(number));
    if (manager_) {
        manager_->abandon(index_of(number));
    }
    core_.commands.execute(manager_ ? HostCommand::ResetStream : HostCommand::StopQp, index_of(number));
    qp.takes_sends = true;
}

void VerbsDriver::destroy_qp(QpNumber number) {
    const u32 index = index_of(number);
    const Qp& qp = qps_.at(index);
    if (manager_) {
        if (manager_->abandon(index)) {
            core_.commands.execute(HostCommand::ResetStream, index);
        }
        core_.commands.execute(HostCommand::DestroyIwarpQp, index);
        manager_->remove_qp(index);
    } else {
        core_.commands.execute(HostCommand::DestroyQp, index);
    }
    --cqs_.at(raw(qp.attributes.send_cq)).users;
    --cqs_.at(raw(qp.attributes.receive_cq)).users;
    if (qp.attributes.srq != SrqNumber::None) {
        --srqs_.at(raw(qp.attributes.srq)).users;
    }
    qps_.release(index);
}

PostResult VerbsDriver::post_send(QpNumber number, std::span<const SendRequest> requests) {
    const Qp& qp = qps_.at(index_of(number));
    const PostResult result =
        qp.takes_sends ? qp.queues->post_send(requests) : PostResult{.refusal = Refusal::WrongState};
    device_->flush();
    return result;
}

PostResult VerbsDriver::post_recv(QpNumber number, std::span<const ReceiveRequest> requests) {
    const Qp& qp = qps_.at(index_of(number));
    const PostResult result = qp.attributes.srq == SrqNumber::None ? qp.queues->post_recv(requests)
                                                                   : PostResult{.refusal = Refusal::Invalid};
    device_->flush();
    return result;
}

WorkQueues* VerbsDriver::queues_of(u64 qp_handle) {
    const Qp* const qp = qps_.find(qp_handle);
    return qp != nullptr ? qp->queues.get() : nullptr;
}

}  // namespace stormsim
