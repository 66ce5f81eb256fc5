#pragma once

// The simulated NICs, as programs see them.

#include <deque>
#include <filesystem>
#include <map>

#include "testbenches/exec/provider.h"
#include "testbenches/host/driver.h"
#include "testbenches/system/testbed.h"

namespace stormsim::exec {

/// One node's NIC with its driver, and who is to hear of each event.
struct Nic {
    u32 node;
    Verbs& verbs;
    Platform& host;
    DriverSettings settings;
    Identity identity;
    ClientRanges ranges;

    std::map<CqNumber, std::function<void()>> on_notification{};
    // What the event is, as an ibv_event_type.
    std::map<QpNumber, std::function<void(u32)>> on_qp_event{};
    std::map<CqNumber, std::function<void(u32)>> on_cq_event{};
    std::map<SrqNumber, std::function<void(u32)>> on_srq_event{};
    /// Sees every asynchronous event first. It may wait.
    std::function<void(const AsyncReport&)> event_watcher{};

    [[nodiscard]] IpAddress address() const { return settings.ipv6.value_or(mapped(settings.ip)); }
    /// In network order, as the libraries pass it on.
    [[nodiscard]] u64 guid() const;
    /// The driver's number for the QP that a program knows by this one.
    [[nodiscard]] QpNumber qp_named(u32 number) const {
        return identity.numbers_by_index ? qp_number(number) : QpNumber{number};
    }
};

class Nics {
  public:
    /// With an outside peer, only node 0 is ours.
    Nics(Testbed& testbed, const SystemConfig& config, bool has_peer);

    /// For host software, once the chips are up.
    void start();

    [[nodiscard]] const SystemConfig& config() const { return config_; }
    [[nodiscard]] Testbed& testbed() const { return testbed_; }
    [[nodiscard]] std::deque<Nic>& all() { return nics_; }
    [[nodiscard]] bool has_peer() const { return has_peer_; }
    /// Null if none of ours has that address.
    [[nodiscard]] Nic* with_address(const IpAddress& address);
    /// The way from one of ours to a QP at that address. It may wait for ARP. Throws CommandError.
    [[nodiscard]] RocePath path(const Nic& from, const IpAddress& to, QpNumber qp);

    /// Fills a folder for SYSFS_PATH, where the libraries look for devices.
    void write_sysfs(const std::filesystem::path& folder) const;

  private:
    Testbed& testbed_;
    const SystemConfig& config_;
    bool has_peer_;
    std::deque<Nic> nics_;
};

/// Each holds the port's one address, so that any usual index works.
inline constexpr u32 kGids = 4;

IpAddress address_of_gid(const u8 (&gid)[16]);
void store_gid(const IpAddress& address, u8 (&gid)[16]);

}  // namespace stormsim::exec
