#include "tlm/kernel/base_initiator.h"

namespace stormsim {

BaseInitiator::BaseInitiator(const sc_core::sc_module_name& name, tlm::tlm_initiator_socket<>& socket,
                             Done done, Extend extend)
    : sc_module(name), socket_(socket), done_(std::move(done)), extend_(std::move(extend)) {
    socket_.bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
}

void BaseInitiator::start(tlm::tlm_command command, u64 address, std::span<u8> data, void* cookie,
                          Duration delay) {
    Transfer& transfer = pool_.take();
    transfer.set_mm(this);
    transfer.acquire();
    transfer.set_command(command);
    transfer.set_address(address);
    transfer.set_data_ptr(data.data());
    transfer.set_data_length(static_cast<unsigned>(data.size()));
    transfer.set_streaming_width(static_cast<unsigned>(data.size()));
    transfer.set_dmi_allowed(false);
    transfer.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
    transfer.cookie = cookie;
    transfer.start = now() + delay;
    if (extend_) {
        extend_(cookie, transfer);
    }
    ++started_;
    waiting_.push(transfer);
    request_waiting();
}

void BaseInitiator::after_started(std::function<void()> action) {
    if (finished_ == started_) {
        action();
    } else {
        deferred_.emplace_back(started_, std::move(action));
    }
}

void BaseInitiator::request_waiting() {
    if (calling_) {
        return;
    }
    calling_ = true;
    while (requesting_ == nullptr && !waiting_.empty()) {
        request(waiting_.pop());
    }
    calling_ = false;
}

void BaseInitiator::request(Transfer& transfer) {
    const Duration start = std::max({transfer.start, next_request_, now()});
    if (direct_) {
        next_request_ = transport_blocking(transfer, start);
        finish_at(transfer, next_request_);
        return;
    }
    tlm::tlm_phase phase = tlm::BEGIN_REQ;
    sc_core::sc_time delay = annotation_of(start);
    requesting_ = &transfer;
    const tlm::tlm_sync_enum reply = socket_->nb_transport_fw(transfer, phase, delay);
    if (reply == tlm::TLM_ACCEPTED) {
        return;
    }
    const Duration replied = time_of(delay);
    end_request(transfer, replied);
    if (reply == tlm::TLM_UPDATED) {
        if (phase != tlm::BEGIN_RESP) {
            return;
        }
        phase = tlm::END_RESP;
        socket_->nb_transport_fw(transfer, phase, delay);
    }
    finish_at(transfer, replied);
}

/// Returns when the transfer ends.
Duration BaseInitiator::transport_blocking(Transfer& transfer, Duration start) {
    if (const std::optional<Duration> latency = direct_->access(transfer)) {
        return start + *latency;
    }
    const u64 address = transfer.get_address();
    sc_core::sc_time delay = annotation_of(start);
    socket_->b_transport(transfer, delay);
    if (transfer.is_dmi_allowed() && transfer.is_response_ok()) {
        transfer.set_address(address);  // An interconnect may have changed it
        if (tlm::tlm_dmi grant; socket_->get_direct_mem_ptr(transfer, grant)) {
            direct_->remember(address, grant);
        }
    }
    return time_of(delay);
}

void BaseInitiator::invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) {
    if (direct_) {
        direct_->forget(first, last);
    }
}

void BaseInitiator::finish_at(Transfer& transfer, Duration time) {
    if (time <= std::max(transfer.start, now())) {
        finish(transfer);
    } else {
        responses_.add(time, &transfer);
    }
}

tlm::tlm_sync_enum BaseInitiator::nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                                  sc_core::sc_time& delay) {
    if (phase != tlm::END_REQ && phase != tlm::BEGIN_RESP) {
        return tlm::TLM_ACCEPTED;  // An ignorable phase
    }
    auto& transfer = static_cast<Transfer&>(payload);
    const Duration time = time_of(delay);
    end_request(transfer, time);
    // The protocol forbids a forward call from inside a backward one.
    if (!waiting_.empty()) {
        resume_.ring_at(time);
    }
    if (phase == tlm::END_REQ) {
        return tlm::TLM_ACCEPTED;
    }
    responses_.add(time, &transfer);
    return tlm::TLM_COMPLETED;
}

void BaseInitiator::end_request(const Transfer& transfer, Duration time) {
    if (requesting_ == &transfer) {
        requesting_ = nullptr;
        next_request_ = time;
    }
}

void BaseInitiator::finish(Transfer& transfer) {
    void* const cookie = transfer.cookie;
    const bool ok = transfer.is_response_ok();
    transfer.release();
    ++finished_;
    done_(cookie, ok);
    while (!deferred_.empty() && deferred_.front().first <= finished_) {
        const std::function<void()> action = std::move(deferred_.front().second);
        deferred_.pop_front();
        action();
    }
}

void BaseInitiator::free(tlm::tlm_generic_payload* payload) {
    payload->reset();
    pool_.give_back(*static_cast<Transfer*>(payload));
}

}  // namespace stormsim
