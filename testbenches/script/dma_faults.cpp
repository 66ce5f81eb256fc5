#include "testbenches/script/dma_faults.h"

#include <utility>

namespace stormsim::script {

DmaFaults::DmaFaults(const sc_core::sc_module_name& name, FaultPlan read_faults, FaultPlan write_faults)
    : sc_module(name),
      reads(std::move(read_faults)),
      writes(std::move(write_faults)),
      initiator_("initiator", out,
                 [this](void* payload, bool ok) { answered(*static_cast<Payload*>(payload), ok); }) {
    in.register_nb_transport_fw(this, &DmaFaults::nb_transport);
    in.register_b_transport(this, &DmaFaults::b_transport);
}

void DmaFaults::b_transport(Payload& payload, sc_core::sc_time& delay) {
    FaultPlan& plan = payload.is_write() ? writes : reads;
    if (const Fault* fault = plan.next()) {
        plan.trigger(*fault);
        delay += to_sc_time(fault->delay);
    }
    out->b_transport(payload, delay);
    payload.set_dmi_allowed(false);  // Every transfer has to be counted
}

tlm::tlm_sync_enum DmaFaults::nb_transport(Payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay) {
    const Duration arrival = time_of(delay);
    if (phase == tlm::END_RESP) {
        responding_ = false;
        responder_.ring_at(arrival);
        return tlm::TLM_COMPLETED;
    }
    if (phase != tlm::BEGIN_REQ) {
        return tlm::TLM_ACCEPTED;
    }
    FaultPlan& plan = payload.is_write() ? writes : reads;
    const Fault* fault = plan.next();
    if (fault == nullptr && held_writes_ == 0) {
        in_call_ = &payload;
        forward(payload, time_of(delay) - now());
        if (std::exchange(in_call_, nullptr) == nullptr) {
            return tlm::TLM_COMPLETED;
        }
    } else {
        const Duration time =
            std::max(arrival + (fault != nullptr ? fault->delay : Duration()), writes_land_);
        if (fault != nullptr) {
            plan.trigger(*fault);
        }
        if (payload.is_write()) {
            ++held_writes_;
            writes_land_ = time;
        }
        held_.add(time, &payload);
    }
    phase = tlm::END_REQ;
    return tlm::TLM_UPDATED;
}

void DmaFaults::forward(Payload& payload, Duration delay) {
    initiator_.start(payload.get_command(), payload.get_address(),
                     {payload.get_data_ptr(), payload.get_data_length()}, &payload, delay);
}

void DmaFaults::answered(Payload& payload, bool ok) {
    payload.set_response_status(ok ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
    if (in_call_ == &payload) {
        in_call_ = nullptr;
    } else {
        responses_.push_back(&payload);
        responder_.ring_at(now());
    }
}

void DmaFaults::respond() {
    while (!responding_ && !responses_.empty()) {
        Payload& payload = *responses_.front();
        responses_.pop_front();
        tlm::tlm_phase phase = tlm::BEGIN_RESP;
        sc_core::sc_time delay = annotation_of(now());
        responding_ = in->nb_transport_bw(payload, phase, delay) == tlm::TLM_ACCEPTED;
    }
}

}  // namespace stormsim::script
