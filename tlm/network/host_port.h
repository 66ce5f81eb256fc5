#pragma once

#include <tlm_utils/simple_target_socket.h>

#include "tlm/kernel/base_initiator.h"
#include "tlm/network/switch.h"

namespace stormsim {

/// The sockets at which a NIC meets the network.
class HostPort : public sc_core::sc_module {
  public:
    /// Takes a frame from the pool that holds only its bytes.
    using Sent = std::function<void(TransitFrame& frame, Duration last_bit)>;

    tlm_utils::simple_target_socket<HostPort> in{"in"};
    tlm::tlm_initiator_socket<> out{"out"};

    HostPort(const sc_core::sc_module_name& name, Pool<TransitFrame>& frames, Sent sent)
        : sc_module(name),
          frames_(frames),
          sent_(std::move(sent)),
          initiator_("initiator", out,
                     [this](void* frame, bool) { frames_.give_back(*static_cast<TransitFrame*>(frame)); }) {
        in.register_nb_transport_fw(this, &HostPort::nb_transport);
    }

    void deliver(TransitFrame& frame, Duration last_bit) {
        initiator_.start(tlm::TLM_WRITE_COMMAND, 0, frame.bytes, &frame, last_bit - now());
    }

  private:
    tlm::tlm_sync_enum nb_transport(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                    sc_core::sc_time& delay) {
        if (phase != tlm::BEGIN_REQ) {
            return tlm::TLM_ACCEPTED;
        }
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
        TransitFrame& frame = frames_.take();
        frame.bytes.assign(payload.get_data_ptr(), payload.get_data_ptr() + payload.get_data_length());
        sent_(frame, time_of(delay));
        return tlm::TLM_COMPLETED;
    }

    Pool<TransitFrame>& frames_;
    Sent sent_;
    BaseInitiator initiator_;
};

}  // namespace stormsim
