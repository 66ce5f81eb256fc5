#include <algorithm>
#include <bit>

#include "testbenches/host/host_ring.h"
#include "testbenches/host/verbs_driver.h"

namespace stormsim {
namespace {

/// The ring is the first of so many equal parts.
SpillRing ring_of(const std::optional<Lease>& entries, u32 parts = 1) {
    return entries ? SpillRing{static_cast<u32>(entries->first()), static_cast<u32>(entries->count()) / parts}
                   : SpillRing{};
}

}  // namespace

std::optional<Lease> VerbsDriver::spill_ring(hmc::Object object, RangeAllocator& allocator, u32 entries) {
    if (device_->places_spill_rings()) {
        return std::nullopt;
    }
    return core_.lease(object, allocator, std::bit_ceil(std::max(entries, hmc::kRingGranule)));
}

QpAttributes VerbsDriver::checked(QpAttributes attributes) {
    require(attributes.type <= QpType::Management, "no such type of QP");
    require(attributes.type == QpType::Rc || !manager_, "iWARP has only RC QPs");
    require(attributes.type != QpType::Management || !management_qp_, "a port has one management QP");
    require(attributes.send_depth <= kDeepestQueue && attributes.receive_depth <= kDeepestQueue,
            "a queue holds at most 32767 requests");
    require(attributes.outbound_reads <= kMostReads && attributes.inbound_reads <= kMostReads,
            "at most 64 Reads can be outstanding");
    if (attributes.srq != SrqNumber::None) {
        require(has_receive_queue(attributes.type), "an XRC QP has no SRQ of its own");
        require(!srqs_.at(raw(attributes.srq)).xrc_cq, "an XRC SRQ serves only XRC QPs");
    }
    require(!attributes.user || !user_qps_.contains(attributes.user->handle),
            "a QP of another process lies at the same address, by which the chip's events name it");
    if (!is_reliable(attributes.type)) {
        attributes.outbound_reads = attributes.inbound_reads = 0;
    }
    if (attributes.type == QpType::XrcReceive) {
        require_xrc_domain(attributes.domain);
        attributes.send_depth = 0;
        // The marker of its teardown passes through a CQ's context, whether or not that CQ exists.
        attributes.send_cq = CqNumber{0};
        core_.private_memory.back(hmc::Object::Cq, 0);
    }
    if (!has_receive_queue(attributes.type)) {
        attributes.receive_depth = 0;
        attributes.receive_cq = attributes.send_cq;
    }
    if (has_send_queue(attributes.type)) {
        cqs_.at(raw(attributes.send_cq));
        cqs_.at(raw(attributes.receive_cq));
    }
    return attributes;
}

void VerbsDriver::count_uses(const QpAttributes& attributes, bool starts) {
    const auto count = [&](u32& users) { users = starts ? users + 1 : users - 1; };
    if (has_send_queue(attributes.type)) {
        count(cqs_.at(raw(attributes.send_cq)).users);
        count(cqs_.at(raw(attributes.receive_cq)).users);
    }
    if (attributes.srq != SrqNumber::None) {
        count(srqs_.at(raw(attributes.srq)).users);
    }
}

void VerbsDriver::open_qp(u32 index, Qp& qp) {
    const QpAttributes& attributes = qp.attributes;
    const RingSizes sizes = device_->ring_sizes(attributes);
    QpSettings settings{.handle = qps_.handle(index),
                        .send_ring = ring_heap_ + qp.rings.first(),
                        .receive_ring = ring_heap_ + (qp.rings.first() + sizes.send_bytes),
                        .send_ring_bytes = sizes.send_bytes,
                        .receive_ring_bytes = sizes.receive_bytes,
                        .send_cq = attributes.send_cq,
                        .receive_cq = attributes.receive_cq,
                        .sent_requests = ring_of(qp.sent_requests),
                        .outbound_reads = ring_of(qp.outbound_reads),
                        .inbound_reads = ring_of(qp.inbound_reads, manager_ ? 1 : 2),
                        .pd = attributes.pd,
                        .personality = settings_.personality,
                        .rights = manager_ ? attributes.rights : attributes.rights | QpRights::EndEvents,
                        .srq = attributes.srq};
    if (const std::optional<UserQueues>& user = attributes.user) {
        settings.handle = user->handle;
        settings.send_ring = user->send_ring;
        settings.send_ring_bytes = user->send_bytes;
        if (user->receive_bytes > 0) {
            settings.receive_ring = user->receive_ring;
            settings.receive_ring_bytes = user->receive_bytes;
        }
    }
    device_->place_qp_shadow(index, attributes.user ? attributes.user->shadow : HostAddress{});
    core_.private_memory.back(manager_ ? hmc::Object::IwarpQp : hmc::Object::Qp, index);
    core_.commands.execute(manager_ ? HostCommand::CreateIwarpQp : HostCommand::CreateQp, index, settings);
    qp.queues = device_->make_queues(index, attributes, settings);
    qp.state = new_state(attributes, settings_.mtu);
    qp.takes_sends = qp.destroyed = false;
}

QpNumber VerbsDriver::create_qp(const QpAttributes& wanted) {
    using hmc::Object;
    const QpAttributes attributes = checked(wanted);
    const RingSizes sizes = device_->ring_sizes(attributes);
    // An iWARP QP keeps a Read of the peer's until its response is acknowledged, and logs that as sent. A
    // RoCE QP keeps the results of atomics behind its ring of Reads.
    const u32 responses = manager_ ? attributes.inbound_reads : 0;
    const u32 inbound =
        2 * (manager_ ? responses : std::max<u32>(attributes.inbound_reads, hmc::kRingGranule));
    Qp made{.attributes = attributes,
            .rings = {ring_space_, sizes.send_bytes + sizes.receive_bytes},
            .sent_requests = spill_ring(Object::SentRequest, sent_requests_,
                                        lesser(attributes.send_depth + responses, kDeepestQueue)),
            .outbound_reads = spill_ring(Object::OutboundRead, outbound_reads_, attributes.outbound_reads),
            .inbound_reads = spill_ring(Object::InboundRead, inbound_reads_, inbound)};

    const u32 index = qps_.reserve();
    try {
        open_qp(index, made);
    } catch (const VerbsError&) {
        qps_.release(index);
        throw;
    }
    Qp& qp = qps_.fill(index, std::move(made));
    count_uses(attributes, true);
    if (attributes.user) {
        user_qps_[attributes.user->handle] = index;
    }
    if (manager_) {
        manager_->add_qp(qps_.handle(index), {attributes.inbound_reads, attributes.outbound_reads},
                         {attributes.pd, attributes.rights});
    } else if (attributes.type != QpType::Rc) {
        order_state(index, qp, qp.state);
    }
    if (attributes.type == QpType::Management) {
        management_qp_ = qp_number(index);
    }
    return qp_number(index);
}

void VerbsDriver::move_to_error(QpNumber number) {
    Qp& qp = qps_.at(index_of(number));
    if (manager_) {
        manager_->abandon(index_of(number));
    }
    core_.commands.execute(manager_ ? HostCommand::ResetStream : HostCommand::StopQp, index_of(number));
    qp.state.phase = QpPhase::Error;
    qp.takes_sends = true;
}

void VerbsDriver::close_roce_qp(u32 index, Qp& qp) {
    if (roce_manager_) {
        roce_manager_->forget(qp_number(index));
    }
    core_.commands.execute(HostCommand::DestroyQp, index);
    core_.wait_for(kForever, [&] { return qp.destroyed; });
}

void VerbsDriver::destroy_qp(QpNumber number) {
    const u32 index = index_of(number);
    Qp& qp = qps_.at(index);
    if (manager_) {
        if (manager_->abandon(index)) {
            core_.commands.execute(HostCommand::ResetStream, index);
        }
        core_.commands.execute(HostCommand::DestroyIwarpQp, index);
        manager_->remove_qp(index);
    } else {
        close_roce_qp(index, qp);
    }
    count_uses(qp.attributes, false);
    if (qp.attributes.user) {
        user_qps_.erase(qp.attributes.user->handle);
    }
    if (number == management_qp_) {
        management_qp_.reset();
    }
    qps_.release(index);
}

PostResult VerbsDriver::post_send(QpNumber number, std::span<const SendRequest> requests) {
    const Qp& qp = qps_.at(index_of(number));
    if (!has_send_queue(qp.attributes.type)) {
        return {.refusal = Refusal::Invalid};
    }
    const auto is_unreachable = [&](const SendRequest& request) {
        return request.destination != nullptr && !can_send_on(*request.destination);
    };
    const auto stop =
        is_datagram(qp.attributes.type) ? std::ranges::find_if(requests, is_unreachable) : requests.end();
    PostResult result = qp.takes_sends ? qp.queues->post_send({requests.begin(), stop})
                                       : PostResult{.refusal = Refusal::WrongState};
    if (result.ok() && stop != requests.end()) {
        result.refusal = Refusal::Invalid;
    }
    device_->flush();
    return result;
}

PostResult VerbsDriver::post_recv(QpNumber number, std::span<const ReceiveRequest> requests) {
    const Qp& qp = qps_.at(index_of(number));
    if (qp.attributes.srq != SrqNumber::None || !has_receive_queue(qp.attributes.type)) {
        return {.refusal = Refusal::Invalid};
    }
    const PostResult result = qp.state.phase != QpPhase::Reset ? qp.queues->post_recv(requests)
                                                               : PostResult{.refusal = Refusal::WrongState};
    device_->flush();
    return result;
}

WorkQueues* VerbsDriver::queues_of(u64 qp_handle) {
    const Qp* const qp = qps_.find(qp_handle);
    return qp != nullptr ? qp->queues.get() : nullptr;
}

}  // namespace stormsim
