#pragma once

#include <functional>
#include <memory>
#include <string>
#include <systemc>
#include <tlm>
#include <vector>

#include "tlm/boundary/boundary.h"
#include "tlm/config/chip_config.h"
#include "tlm/config/link_config.h"
#include "tlm/config/timing_config.h"
#include "tlm/probe/probes.h"
#include "tlm/soc/chip_ports.h"
#include "tlm/soc/chip_statistics.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

class ContextPool;
enum class PoolId : u8;

/// One NIC. Its sockets obey the TLM-2.0 base protocol. With loose timing, `dma` and `interrupt` use blocking
/// transport, and DMI where it is granted.
class Soc : public sc_core::sc_module {
  public:
    /// Posted writes and reads, of four or eight bytes. The response is withheld while the chip has no room.
    tlm::tlm_target_socket<> bar{"bar"};
    /// Host memory, at the instant when a transfer reaches the host. None crosses a 4 KiB boundary.
    tlm::tlm_initiator_socket<> dma{"dma"};
    /// MSI-X: a four-byte write that follows the DMA writes before it. Function N's goes to address 4 N.
    tlm::tlm_initiator_socket<> interrupt{"interrupt"};
    /// One write is one frame, without its FCS. Its time, delay included, is that of the frame's last bit.
    tlm::tlm_initiator_socket<> ethernet_out{"ethernet_out"};
    tlm::tlm_target_socket<> ethernet_in{"ethernet_in"};

    Soc(const sc_core::sc_module_name& name, NodeId node, const ChipConfig& chip, const LinkConfig& link,
        u64 seed, const StormCoreFactory& make_core, const TimingConfig& timing = {});
    ~Soc() override;

    [[nodiscard]] ChipPorts ports() { return {&bar, &dma, &interrupt, &ethernet_out, &ethernet_in}; }

    /// Gives each fixed-function block the RTL that `make` has for it. Called before the simulation starts.
    void use_rtl(const BoundaryFactory& make);

    /// For giving it a policy that the RTL lacks, before the simulation starts.
    [[nodiscard]] ContextPool& context_pool(PoolId id);

    /// To be set before the simulation starts.
    [[nodiscard]] Probes& probes();

    /// `watcher` hears of each change to a register that the host can poll, by its offset in the BAR.
    void watch_registers(std::function<void(u64 offset, u32 value)> watcher);

    [[nodiscard]] ChipStatistics statistics() const;
    /// Forgets the peaks so far and returns the sample from which a window counts.
    ChipStatistics start_window();

    /// Payload that the chip has handed to PCIe so far. A Write is acknowledged once its bytes count here,
    /// which may be before they reach host memory.
    [[nodiscard]] Bytes payload_posted() const;

    /// A line for each block that has work which it cannot do yet, saying what it waits for.
    [[nodiscard]] std::vector<std::string> waiting() const;

  private:
    struct Blocks;
    std::unique_ptr<Blocks> blocks_;
};

}  // namespace stormsim
