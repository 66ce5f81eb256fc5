#include "testbenches/script/frame_faults.h"

#include <utility>

namespace stormsim::script {

FrameFaults::FrameFaults(const sc_core::sc_module_name& name, FaultPlan faults)
    : sc_module(name), plan(std::move(faults)), initiator_("initiator", out, [this](void* buffer, bool) {
          buffers_.give_back(*static_cast<std::vector<u8>*>(buffer));
      }) {
    in.register_nb_transport_fw(this, &FrameFaults::nb_transport);
}

tlm::tlm_sync_enum FrameFaults::nb_transport(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                             sc_core::sc_time& delay) {
    if (phase != tlm::BEGIN_REQ) {
        return tlm::TLM_ACCEPTED;
    }
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
    std::vector<u8> frame(payload.get_data_ptr(), payload.get_data_ptr() + payload.get_data_length());
    if (const Fault* fault = plan.next()) {
        ++disturbed;
        apply(*fault, std::move(frame), time_of(delay) - now());
    } else {
        pass(frame, time_of(delay) - now());
    }
    return tlm::TLM_COMPLETED;
}

void FrameFaults::apply(const Fault& fault, std::vector<u8> frame, Duration delay) {
    if (fault.kind == Fault::Kind::Reorder) {
        held_.emplace(passed_ + fault.behind, Held{&fault, std::move(frame)});
        return;
    }
    if (fault.kind == Fault::Kind::Corrupt) {
        const i64 byte = fault.byte < 0 ? std::ssize(frame) + fault.byte : fault.byte;
        if (byte >= 0 && byte < std::ssize(frame)) {
            frame[byte] ^= 1U;
            plan.trigger(fault);
        }
        pass(frame, delay);
        return;
    }
    plan.trigger(fault);
    if (fault.kind == Fault::Kind::Duplicate) {
        send(frame, delay);
        pass(frame, delay);
    } else {
        ++dropped;
    }
}

void FrameFaults::pass(const std::vector<u8>& frame, Duration delay) {
    send(frame, delay);
    for (++passed_; !held_.empty() && held_.begin()->first <= passed_; held_.erase(held_.begin())) {
        plan.trigger(*held_.begin()->second.fault);
        send(held_.begin()->second.frame, delay);
    }
}

bool FrameFaults::release() {
    const std::multimap<u64, Held> held = std::exchange(held_, {});
    for (const auto& [due, each] : held) {
        if (passed_ + each.fault->behind > due) {
            plan.trigger(*each.fault);
        }
        send(each.frame, {});
    }
    return !held.empty();
}

void FrameFaults::send(const std::vector<u8>& frame, Duration delay) {
    std::vector<u8>& buffer = buffers_.take() = frame;
    initiator_.start(tlm::TLM_WRITE_COMMAND, 0, buffer, &buffer, delay);
}

}  // namespace stormsim::script
