#pragma once

#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <map>

#include "models/hsi/everest/rings.h"
#include "models/hsi/everest/slow_path.h"
#include "testbenches/conformance/intel_watch.h"
#include "testbenches/system/testing/scripted_peer.h"

namespace stormsim::conformance {

/// An Everest or i40iw NIC on node 0 with one QP. What passes between it and its driver is read from host
/// memory, so no fault of the driver's can hide one of the chip's.
class Bench {
  public:
    struct alignas(8) Bytes64 : std::array<u8, 64> {};
    struct SeenRamrod {
        u8 command;
        std::vector<u8> data;
    };

    static constexpr Duration kSettle = 200us;

    /// Both nodes are Everest's.
    static SystemConfig default_config();
    /// Runs host software on a new testbed. In lock-step the storms are checked against RTL.
    static void run(const SystemConfig& config, const std::function<void(Bench&)>& software,
                    bool lock_step = true);

    Verbs& verbs() { return testbed.verbs(0); }
    Connections& connections() { return verbs().connections(); }
    SparseMemory& memory() { return testbed.host_memory(0); }

    /// Makes `qp` from `attributes`.
    QpNumber create_qp();
    /// Makes `qp`, and connects it to a scripted peer with `setup`.
    ScriptedPeer& connect(const PeerTerms& terms = {});
    /// A new buffer that holds `pattern`.
    Sge region(u32 bytes = 64, Access access = Access::All, std::optional<PdNumber> pd = {});
    static std::vector<u8> pattern(u32 bytes);
    std::vector<u8> contents(const Sge& sge);

    /// These two may patch the WQE before the chip reads it, and wait for the outcome.
    void post(SendRequest request, const std::vector<Sge>& sges = {},
              const std::function<void(u8*)>& patch = {});
    void post_receive(const std::vector<Sge>& sges, const std::function<void(u8*)>& patch = {});
    /// Has the peer send one FPDU, and waits for the outcome.
    void hear(const DdpHeader& header, std::span<const u8> payload);
    void hear_send(u32 bytes = 8, RdmapOpcode opcode = RdmapOpcode::Send, Key key = {});

    /// The data of the latest ramrod with this command.
    template <class Settings>
    Settings settings_of(everest::Command command) const {
        Settings settings{};
        std::memcpy(&settings, latest(command).data.data(), sizeof settings);
        return settings;
    }
    /// All that the chip has written to the CQ of `attributes`.
    [[nodiscard]] std::vector<Bytes64> cqes() const;

    Testbed& testbed;
    IntelWatch intel;
    QpAttributes attributes;
    StreamSetup setup;
    QpNumber qp{};
    std::optional<ScriptedPeer> peer;

    std::vector<u8> opcodes;
    std::vector<SeenRamrod> ramrods;
    std::vector<Bytes64> events;
    std::map<std::string, u32> measured;  ///< By a case, for its constants
    std::vector<u8> last_store;

  private:
    Bench(Testbed& own, bool is_everest);
    void see_store(HostAddress address, std::span<const u8> bytes);
    void follow_events();
    void patch_wqe(const std::function<void(u8*)>& patch);
    [[nodiscard]] const SeenRamrod& latest(everest::Command command) const;

    HostAddress last_address_{};
    std::optional<HostAddress> next_ramrod_;
    HostAddress status_block_{};
    HostAddress event_page_{};
    u32 events_followed_ = 0;
    CqSettings cq_{};
};

}  // namespace stormsim::conformance
