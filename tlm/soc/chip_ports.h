#pragma once

#include <tlm>

namespace stormsim {

/// The sockets by which a chip meets the world, as Soc describes them. A module that stands in between binds
/// to some of them, and puts its own in their place.
struct ChipPorts {
    tlm::tlm_target_socket<>* bar = nullptr;
    tlm::tlm_initiator_socket<>* dma = nullptr;
    tlm::tlm_initiator_socket<>* interrupt = nullptr;
    tlm::tlm_initiator_socket<>* ethernet_out = nullptr;
    tlm::tlm_target_socket<>* ethernet_in = nullptr;
};

}  // namespace stormsim
