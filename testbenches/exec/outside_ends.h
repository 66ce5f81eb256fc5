#pragma once

#include <vector>

#include "testbenches/exec/gate.h"
#include "testbenches/exec/outside_peer.h"
#include "testbenches/system/attachment.h"
#include "testbenches/system/system_config.h"

namespace stormsim {
class Testbed;
}

namespace stormsim::exec {

struct PeerCounts {
    u64 frames_sent = 0;      ///< By the peer, onto the link
    u64 frames_received = 0;  ///< By the peer
    u64 frames_refused = 0;   ///< From the peer, and too short or too long for the link
    u64 frames_missed = 0;    ///< For the peer, which did not take them
    bool is_gone = false;
};

/// What a NIC finds at the far end of a direct link: an outside peer in the place of node 1, or else the
/// other NIC behind a relay that turns round the frames which a NIC sends to itself.
class FarEnds final : public Attachment {
  public:
    /// `peer` may be null.
    FarEnds(const SystemConfig& config, Gate& gate, OutsidePeer* peer);
    ~FarEnds() override;

    /// Adds itself, as the farthest from the chips, unless the nodes are joined by switches.
    [[nodiscard]] std::vector<Attachment*> after(std::vector<Attachment*> others);
    void attach(NodeId node, Soc& chip, ChipPorts& ports) override;
    /// For host software, once the chips are up.
    void start(Testbed& testbed);

    [[nodiscard]] const PeerCounts& counts() const { return counts_; }

  private:
    class Transmitter;
    class Relay;
    class PeerPort;

    const SystemConfig& config_;
    Gate& gate_;
    OutsidePeer* peer_;
    Testbed* testbed_ = nullptr;
    PeerCounts counts_;
    std::vector<std::unique_ptr<Relay>> relays_;
    std::unique_ptr<PeerPort> port_;
};

}  // namespace stormsim::exec
