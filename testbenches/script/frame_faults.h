#pragma once

#include <tlm_utils/simple_target_socket.h>

#include "testbenches/script/fault_plan.h"
#include "tlm/kernel/base_initiator.h"

namespace stormsim::script {

/// Drops, duplicates, reorders and corrupts the frames that one chip sends. It adds no time.
class FrameFaults : public sc_core::sc_module {
  public:
    tlm_utils::simple_target_socket<FrameFaults> in{"in"};
    tlm::tlm_initiator_socket<> out{"out"};
    FaultPlan plan;
    u64 dropped = 0;
    u64 disturbed = 0;

    FrameFaults(const sc_core::sc_module_name& name, FaultPlan faults);

    /// Sends on all that is held back. False if nothing was.
    bool release();

  private:
    struct Held {
        const Fault* fault;
        std::vector<u8> frame;
    };

    tlm::tlm_sync_enum nb_transport(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                    sc_core::sc_time& delay);
    void apply(const Fault& fault, std::vector<u8> frame, Duration delay);
    void pass(const std::vector<u8>& frame, Duration delay);
    void send(const std::vector<u8>& frame, Duration delay);

    Pool<std::vector<u8>> buffers_;
    BaseInitiator initiator_;
    u64 passed_ = 0;
    std::multimap<u64, Held> held_;  ///< By the count of passed frames that frees them
};

}  // namespace stormsim::script
