#pragma once

#include <memory>
#include <string>
#include <vector>

#include "testbenches/host/driver_memory.h"
#include "testbenches/host/everest/everest_config.h"
#include "testbenches/host/host_config.h"
#include "testbenches/host/i40iw/i40iw_config.h"
#include "testbenches/host/platform.h"
#include "testbenches/host/verbs.h"
#include "tlm/config/chip_config.h"

namespace stormsim {

struct DriverSettings {
    MacAddress mac{};
    Ipv4Address ip{};
    HmcDescriptors descriptors = HmcDescriptors::Direct;
    PageLevels page_levels = PageLevels::One;
    Duration poll_latency{};
    Personality personality = Personality::Qed;
    Protocol protocol = Protocol::Roce;
    std::optional<IpAddress> ipv6{};  ///< In place of `ip`
    std::optional<u16> vlan{};
    u16 mtu = 1500;
    u64 seed = 1;
    DirectPackets direct_packets = DirectPackets::Off;
    std::optional<Duration> recovery_poll{};  ///< If the chip drops doorbells
    EverestConfig everest{};
    // The rest is for i40iw.
    I40iwConfig i40iw{};
    TcpSettings
        tcp{};  ///< This and the next: what all connections share, where a context has no field for it
    u16 mulpdu = 0;
    u32 virtual_functions = 0;  ///< That a PF leaves room for
    Verbs* physical = nullptr;  ///< For a VF, the PF's driver
};

class Driver : public Verbs {
  public:
    /// Brings the chip up. Call it from host software, before any verb.
    virtual void start() = 0;
    /// A line for each answer that the chip still owes.
    [[nodiscard]] virtual std::vector<std::string> waiting() const = 0;
};

std::unique_ptr<Driver> make_driver(Platform& platform, DriverMemory& memory,
                                    const ApplicationMemory& application, const DriverSettings& settings);

}  // namespace stormsim
