#include "testbenches/exec/cm_id.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace stormsim::exec {

void CmId::tell(CmEvent event, int status, const rdma_ucm_conn_param& parameters) {
    if (channel != nullptr && user_handle != 0) {
        channel->push({this, {user_handle, handle, raw(event), static_cast<u32>(status), {parameters}}});
    }
}

void CmId::end(CmEvent event, int status, const rdma_ucm_conn_param& parameters) {
    if (std::exchange(stage, Stage::Ended) != Stage::Ended) {
        tell(event, status, parameters);
    }
}

void CmChannel::push(const Event& event) {
    events_.push_back(event);
    offer_token();
}

/// One at a time, since the socket has room for only a few hundred.
void CmChannel::offer_token() {
    if (!has_token_ && !events_.empty()) {
        has_token_ = tokens_.push(u8{});
    }
}

rdma_ucm_event_resp CmChannel::pop() {
    has_token_ = false;
    refuse_unless(!events_.empty(), EAGAIN);
    const Event event = events_.front();
    events_.pop_front();
    offer_token();
    ++event.owner->events_reported;
    return event.record;
}

std::vector<CmChannel::Event> CmChannel::withdraw(const CmId& owner) {
    const auto is_its = [&](const Event& event) { return event.owner == &owner; };
    std::vector<Event> withdrawn;
    std::ranges::copy_if(events_, std::back_inserter(withdrawn), is_its);
    std::erase_if(events_, is_its);
    if (u8 token = 0; events_.empty() && recv(tokens_.reading_end(), &token, 1, MSG_DONTWAIT) > 0) {
        has_token_ = false;
    }
    return withdrawn;
}

rdma_ucm_conn_param parameters_from(const MpaOffer& peer) {
    rdma_ucm_conn_param parameters{
        .private_data_len = static_cast<u8>(lesser<std::size_t>(peer.private_data.size(), 0xff)),
        .responder_resources = static_cast<u8>(lesser<u32>(peer.outbound_reads, kMostReads)),
        .initiator_depth = static_cast<u8>(lesser<u32>(peer.inbound_reads, kMostReads))};
    std::copy_n(peer.private_data.begin(), parameters.private_data_len, parameters.private_data);
    return parameters;
}

MpaOffer offer_with(MpaOffer offer, const rdma_ucm_conn_param& parameters) {
    offer.inbound_reads = parameters.responder_resources;
    offer.outbound_reads = parameters.initiator_depth;
    offer.private_data.assign(parameters.private_data, parameters.private_data + parameters.private_data_len);
    return offer;
}

void note(const char* text) { fmt::print(stderr, "stormsim: note: {}\n", text); }

}  // namespace stormsim::exec
