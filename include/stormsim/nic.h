#pragma once

// The NIC, as a module for any SystemC platform. docs/library.md is the manual.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <systemc>
#include <tlm>
#include <vector>

namespace stormsim {

/// The parameters of a platform's NICs. `stormsim params` lists them.
class NicSettings {
  public:
    /// Lays `KEY=VALUE` assignments over `scenario`, which is a file, a preset, or empty for the defaults.
    /// Throws std::runtime_error for bad input. A key that has no effect is a SystemC warning.
    explicit NicSettings(const std::vector<std::string>& assignments = {}, const std::string& scenario = "");

  private:
    friend class Nic;
    friend class NicDriver;
    struct Values;
    std::shared_ptr<const Values> values_;
};

/// One NIC. Its sockets obey the TLM-2.0 base protocol, and all must be bound. The time resolution must be 1
/// ps.
class Nic : public sc_core::sc_module {
  public:
    /// Addresses on `bar` count from 0 up to this.
    static constexpr std::uint64_t kBarBytes = 64 << 20;

    /// Doorbells and registers. The response is withheld while the chip has no room.
    tlm::tlm_target_socket<> bar{"bar"};
    /// Host memory, which must carry out requests in their order and may respond in any.
    tlm::tlm_initiator_socket<> dma{"dma"};
    /// MSI-X: a write of four bytes, after the DMA writes before it have had their responses.
    tlm::tlm_initiator_socket<> interrupt{"interrupt"};
    /// One write is one frame, without its FCS. Its time, delay included, is that of the frame's last bit.
    tlm::tlm_initiator_socket<> ethernet_out{"ethernet_out"};
    tlm::tlm_target_socket<> ethernet_in{"ethernet_in"};

    /// `node` is its number in the scenario, which gives it its network addresses and its `nodes.N` keys.
    Nic(const sc_core::sc_module_name& name, const NicSettings& settings, std::uint32_t node);
    ~Nic() override;

    /// By their names under `nodes[i]` in result.json, such as "context_cache.miss_rate". With loose timing
    /// there are only counts.
    [[nodiscard]] std::map<std::string, double> statistics() const;
    /// Makes the statistics count from now.
    void restart_statistics();

  private:
    friend class NicDriver;
    struct Chip;
    NicSettings settings_;
    std::uint32_t node_;
    std::unique_ptr<Chip> chip_;
};

}  // namespace stormsim
