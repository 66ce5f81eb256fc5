#pragma once

#include <stormsim/nic_driver.h>

#include <array>

#include "bus.h"
#include "protocol_checker.h"
#include "ram.h"
#include "wire.h"

namespace example {

/// A computer with a NIC and the wire that leaves it. A checker stands on each of the NIC's sockets.
class Machine : public sc_core::sc_module {
  public:
    /// The driver has the start of the RAM, and the application the rest.
    static constexpr std::uint64_t kDriverBytes = 24 << 20;
    static constexpr std::uint64_t kBufferAddress = Bus::kRamAddress + kDriverBytes;

    Ram ram{"ram", Bus::kRamBytes};
    Bus bus{"bus"};
    Wire wire{"wire"};
    stormsim::Nic nic;
    stormsim::NicDriver driver;

    Machine(const sc_core::sc_module_name& name, const stormsim::NicSettings& settings, std::uint32_t node)
        : sc_module(name),
          nic("nic", settings, node),
          driver("driver", nic, {Bus::kBarAddress, ram.data(), Bus::kRamAddress, kDriverBytes}) {
        driver.mmio.bind(bus.from_processor);
        bus.to_ram.bind(ram.socket);
        bar_.join(bus.to_bar, nic.bar);
        dma_.join(nic.dma, bus.from_nic);
        interrupt_.join(nic.interrupt, driver.interrupt);
        ethernet_out_.join(nic.ethernet_out, wire.in);
    }

    void listen_to(Machine& peer) { ethernet_in_.join(peer.wire.out, nic.ethernet_in); }

    unsigned char* buffer() { return ram.data() + kDriverBytes; }

    [[nodiscard]] std::array<const ProtocolChecker*, 5> checkers() const {
        return {&bar_, &dma_, &interrupt_, &ethernet_out_, &ethernet_in_};
    }

  private:
    ProtocolChecker bar_{"bar"};
    ProtocolChecker dma_{"dma"};
    ProtocolChecker interrupt_{"interrupt"};
    ProtocolChecker ethernet_out_{"ethernet_out"};
    ProtocolChecker ethernet_in_{"ethernet_in"};
};

}  // namespace example
