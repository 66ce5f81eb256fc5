#pragma once

#include <stormsim/nic.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

namespace example {

/// Joins a processor and a NIC's DMA to the RAM and the NIC's BAR.
class Bus : public sc_core::sc_module {
  public:
    static constexpr std::uint64_t kBarAddress = 0x4000'0000;
    static constexpr std::uint64_t kRamAddress = 0x8000'0000;
    static constexpr std::uint64_t kRamBytes = 32 << 20;

    tlm_utils::simple_target_socket<Bus> from_processor{"from_processor"};
    tlm_utils::simple_target_socket<Bus> from_nic{"from_nic"};
    tlm_utils::simple_initiator_socket<Bus> to_ram{"to_ram"};
    tlm_utils::simple_initiator_socket<Bus> to_bar{"to_bar"};

    explicit Bus(const sc_core::sc_module_name& name) : sc_module(name) {
        for (auto* socket : {&from_processor, &from_nic}) {
            socket->register_b_transport(this, &Bus::transport);
            socket->register_get_direct_mem_ptr(this, &Bus::grant);
        }
    }

  private:
    void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
        if (decode(payload, kRamAddress, kRamBytes)) {
            to_ram->b_transport(payload, delay);
        } else if (decode(payload, kBarAddress, stormsim::Nic::kBarBytes)) {
            to_bar->b_transport(payload, delay);
        } else {
            payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
        }
    }

    /// The RAM never takes a pointer back, so there is no invalidation to pass on.
    bool grant(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi) {
        if (!decode(payload, kRamAddress, kRamBytes)) {
            dmi.set_start_address(payload.get_address());
            dmi.set_end_address(payload.get_address());
            return false;
        }
        const bool granted = to_ram->get_direct_mem_ptr(payload, dmi);
        dmi.set_start_address(kRamAddress + dmi.get_start_address());
        dmi.set_end_address(kRamAddress + dmi.get_end_address());
        return granted;
    }

    /// If the address is in this range, makes it relative to it.
    static bool decode(tlm::tlm_generic_payload& payload, std::uint64_t base, std::uint64_t bytes) {
        const std::uint64_t offset = payload.get_address() - base;
        if (offset < bytes) {
            payload.set_address(offset);
        }
        return offset < bytes;
    }
};

}  // namespace example
