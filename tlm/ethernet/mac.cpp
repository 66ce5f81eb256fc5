#include "tlm/ethernet/mac.h"

#include <bit>

namespace stormsim {
namespace {

tlm::tlm_response_status verdict_on_frame(const tlm::tlm_generic_payload& payload) {
    if (!payload.is_write()) {
        return tlm::TLM_COMMAND_ERROR_RESPONSE;
    }
    if (payload.get_byte_enable_ptr() != nullptr) {
        return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
    }
    return payload.get_streaming_width() < payload.get_data_length() ? tlm::TLM_BURST_ERROR_RESPONSE
                                                                     : tlm::TLM_OK_RESPONSE;
}

}  // namespace

Mac::Mac(const sc_core::sc_module_name& name, const MacConfig& config, const LinkConfig& link, Fabric& fabric)
    : sc_module(name),
      rate_(link.rate),
      latency_(config.latency),
      has_priorities_(link.has_priorities()),
      paused_(link.flow_control, link.rate),
      pauser_(link.flow_control, link.rate),
      transmitter_("transmitter", wire_out, [this](void* frame, bool) { sent(static_cast<Frame*>(frame)); }),
      port_(fabric, {Lane::Port}, [this](Envelope& envelope) { set_address(envelope); }) {
    wire_in.register_nb_transport_fw(this, &Mac::nb_transport);
}

void Mac::set_address(Envelope& envelope) {
    if (is<SetMacAddress>(envelope.message)) {
        address_.mac = envelope.message.body<SetMacAddress>().address;
    } else if (is<SetPortNetwork>(envelope.message)) {
        network_ = envelope.message.body<PortNetwork>();
    } else {
        address_.ip = envelope.message.body<SetIpAddress>().address;
    }
    port_.recycle(envelope);
}

void Mac::pause_peer(PrioritySet paused) {
    pauser_.ask(paused, now());
    pausing_.set_if(pauser_.paused() != 0, now());
    schedule();
}

bool Mac::enqueue(Frame& frame) {
    const u32 priority = has_priorities_ ? priority_of(frame.bytes) : 0;
    queues_[priority].push(frame);
    if (!has_priority(queued_, priority)) {
        queued_ |= only_priority(priority);
        schedule();
    }
    return false;
}

Duration Mac::may_start(u32 priority) const {
    return has_priority(queued_, priority)
               ? std::max(queues_[priority].front().ready, paused_.until(priority))
               : Duration::max();
}

void Mac::schedule() {
    Duration next = pauser_.due();
    for (u32 priority = std::bit_width(queued_); priority-- > 0;) {
        next = std::min(next, may_start(priority));
    }
    if (next != Duration::max() && !sending_) {
        alarm_.ring_at(std::max({next, wire_.free_at(), now()}));
    }
}

void Mac::transmit_next() {
    const Duration time = now();
    if (sending_ || wire_.free_at() > time) {
        schedule();
        return;
    }
    if (pauser_.due() <= time) {
        ++counts_.pause_frames_sent;
        pauser_.write(pause_frame_, address_.mac, time);
        transmit(pause_frame_, nullptr);
        return;
    }
    for (u32 priority = std::bit_width(queued_); priority-- > 0;) {
        if (may_start(priority) <= time) {
            Frame& frame = queues_[priority].pop();
            if (queues_[priority].empty()) {
                queued_ ^= only_priority(priority);
            }
            transmit(frame.bytes, &frame);
            return;
        }
    }
    schedule();
}

void Mac::transmit(std::span<u8> bytes, Frame* frame) {
    ++counts_.frames_sent;
    sending_ = true;
    const Bytes on_wire(bytes.size() + kWireOverheadBytes);
    const Duration end = wire_.occupy(now(), on_wire / rate_);
    if (ActivityProbe* probe = port_.probes().activity) {
        probe->frame_sent({now(), end}, bytes);
    }
    if (frame != nullptr && frame->tag != nullptr) {
        port_.probes().path->frame_started(*frame->tag);
    }
    transmitter_.start(tlm::TLM_WRITE_COMMAND, 0, bytes, frame, time_to_last_bit(bytes.size(), rate_));
}

void Mac::sent(Frame* frame) {
    sending_ = false;
    if (frame != nullptr) {
        from_builder.respond(*frame);
    }
    schedule();
}

tlm::tlm_sync_enum Mac::nb_transport(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) {
    if (phase != tlm::BEGIN_REQ) {
        return tlm::TLM_ACCEPTED;
    }
    payload.set_response_status(verdict_on_frame(payload));
    if (payload.is_response_ok()) {
        Frame& frame = incoming_.take();
        frame.bytes.assign(payload.get_data_ptr(), payload.get_data_ptr() + payload.get_data_length());
        frame.arrived = time_of(delay);
        arrivals_.add(frame.arrived + latency_, &frame);
    }
    return tlm::TLM_COMPLETED;
}

void Mac::arrived(Frame& frame) {
    ++counts_.frames_received;
    if (const std::optional<PauseRequest> request = pause_request(frame.bytes)) {
        ++counts_.pause_frames_received;
        paused_.obey(*request, now());
        schedule();
    } else {
        to_buffer.send(frame);
    }
    incoming_.give_back(frame);
}

MacStatistics Mac::statistics() const {
    MacStatistics result = counts_;
    result.utilization = wire_.share(now());
    result.paused = paused_.share(now());
    result.pausing = pausing_.share(now());
    return result;
}

std::string Mac::waiting() const {
    std::string priorities;
    for (u32 priority = 0; priority < kPriorities; ++priority) {
        if (has_priority(queued_, priority) && paused_.until(priority) > now()) {
            priorities += (priorities.empty() ? " of priority " : ", ") + std::to_string(priority);
        }
    }
    if (priorities.empty()) {
        return "";
    }
    return "frames" + (has_priorities_ ? priorities : "") + " wait for the peer to end its pause";
}

}  // namespace stormsim
