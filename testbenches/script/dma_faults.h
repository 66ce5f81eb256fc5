#pragma once

#include <tlm_utils/simple_target_socket.h>

#include "testbenches/script/fault_plan.h"
#include "tlm/kernel/base_initiator.h"

namespace stormsim::script {

/// Delays chosen DMA transfers of one chip within PCIe's ordering rules: anything may pass a read, and
/// nothing passes a write. A write gets its response when it has landed, which holds back the interrupts
/// behind it.
class DmaFaults : public sc_core::sc_module {
  public:
    tlm_utils::simple_target_socket<DmaFaults> in{"in"};
    tlm::tlm_initiator_socket<> out{"out"};
    FaultPlan reads;
    FaultPlan writes;

    DmaFaults(const sc_core::sc_module_name& name, FaultPlan read_faults, FaultPlan write_faults);

  private:
    using Payload = tlm::tlm_generic_payload;

    tlm::tlm_sync_enum nb_transport(Payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
    void b_transport(Payload& payload, sc_core::sc_time& delay);
    void forward(Payload& payload, Duration delay);
    void answered(Payload& payload, bool ok);
    void respond();

    BaseInitiator initiator_;
    Duration writes_land_{};  ///< When the last held write goes on
    u64 held_writes_ = 0;
    Payload* in_call_ = nullptr;  ///< Being forwarded from inside its own request
    std::deque<Payload*> responses_;
    bool responding_ = false;
    Calendar<Payload*> held_{"held", [this](Payload* payload) {
                                 held_writes_ -= payload->is_write() ? 1 : 0;
                                 forward(*payload, {});
                             }};
    Alarm responder_{"responder", [this] { respond(); }};
};

}  // namespace stormsim::script
