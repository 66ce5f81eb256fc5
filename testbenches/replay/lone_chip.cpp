#include "testbenches/replay/lone_chip.h"

#include <algorithm>

namespace stormsim {
namespace {

bool is_of_timers(const std::string& line) { return line.starts_with("timers:"); }

}  // namespace

LoneChip::LoneChip(const sc_core::sc_module_name& name, NodeId node, const SystemConfig& config,
                   const StormCoreFactory& make_core, std::span<Attachment* const> attachments, Memory memory,
                   Latency latency)
    : sc_module(name),
      memory_(std::move(memory)),
      latency_(std::move(latency)),
      soc_("nic", node, config.nodes.at(raw(node)).chip, link_of(config, raw(node)), config.seed, make_core,
           {.mode = config.timing.mode, .quantum = {}}) {
    dma_.register_nb_transport_fw(this, &LoneChip::serve);
    dma_.register_b_transport(this, &LoneChip::serve_blocking);
    interrupt_.register_b_transport(this, &LoneChip::absorb_blocking);
    interrupt_.register_nb_transport_fw(this, &LoneChip::absorb);
    wire_out_.register_nb_transport_fw(this, &LoneChip::absorb);
    ChipPorts ports = soc_.ports();
    for (Attachment* attachment : attachments) {
        attachment->attach(node, soc_, ports);
    }
    mmio_.bind(*ports.bar);
    wire_in_.bind(*ports.ethernet_in);
    ports.dma->bind(dma_);
    ports.interrupt->bind(interrupt_);
    ports.ethernet_out->bind(wire_out_);
}

void LoneChip::give(const Record& input) {
    std::vector<u8>& buffer = buffers_.take() = input.data;
    (input.channel == Channel::Mmio ? host_ : peer_)
        .start(input.is_read ? tlm::TLM_READ_COMMAND : tlm::TLM_WRITE_COMMAND, input.address, buffer,
               &buffer);
}

tlm::tlm_sync_enum LoneChip::serve(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                   sc_core::sc_time& /*delay*/) {
    const Duration time = std::max(now() + latency_(payload), writes_land_.value_or(Duration{}));
    if (time == now() && !writes_land_) {
        carry_out(payload);
        return tlm::TLM_COMPLETED;
    }
    if (payload.is_write()) {
        writes_land_ = time;
        last_write_ = &payload;
    }
    late_.add(time, &payload);
    phase = tlm::END_REQ;
    return tlm::TLM_UPDATED;
}

void LoneChip::serve_blocking(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    delay += to_sc_time(latency_(payload));
    carry_out(payload);
}

// NOLINTNEXTLINE(readability-make-member-function-const): the socket fixes the signature
void LoneChip::absorb_blocking(tlm::tlm_generic_payload& payload, sc_core::sc_time& /*delay*/) {
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

void LoneChip::carry_out(tlm::tlm_generic_payload& payload) {
    payload.set_response_status(memory_(payload) ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
}

void LoneChip::answer_late(tlm::tlm_generic_payload& payload) {
    if (&payload == last_write_) {
        last_write_ = nullptr;
        writes_land_.reset();
    }
    carry_out(payload);
    tlm::tlm_phase phase = tlm::BEGIN_RESP;
    sc_core::sc_time delay;
    dma_->nb_transport_bw(payload, phase, delay);
}

// NOLINTNEXTLINE(readability-make-member-function-const): the socket fixes the signature
tlm::tlm_sync_enum LoneChip::absorb(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                    sc_core::sc_time& /*delay*/) {
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
    return tlm::TLM_COMPLETED;
}

std::string LoneChip::unfinished_work() const {
    std::string text = buffers_.in_use() > 0 ? "an input waits at its port" : "";
    for (const std::string& line : soc_.waiting()) {
        text += is_of_timers(line) ? "" : (text.empty() ? "" : "; ") + line;
    }
    return text;
}

bool LoneChip::has_timers_running() const { return std::ranges::any_of(soc_.waiting(), is_of_timers); }

}  // namespace stormsim
