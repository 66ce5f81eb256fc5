#pragma once

#include <memory>
#include <vector>

#include "testbenches/capture/connection.h"
#include "testbenches/system/attachment.h"

namespace stormsim {

class PcapWriter;

namespace capture {

using FrameBytes = std::vector<u8>;

/// Takes the link's place at each chip's Ethernet port. It must be the last attachment.
class Ports final : public Attachment {
  public:
    /// `pcap` gets the frames of both directions, and may be null.
    explicit Ports(PcapWriter* pcap);
    ~Ports() override;

    void attach(NodeId node, Soc& chip, ChipPorts& ports) override;

    // For host software only.

    void give(u32 node, FrameBytes frame);
    /// Sleeps until nothing but a long timer is left to simulate, and returns what the chip has sent.
    std::vector<FrameBytes> settle(u32 node);

  private:
    class Plug;

    PcapWriter* pcap_;
    std::array<std::unique_ptr<Plug>, 2> plugs_;
};

}  // namespace capture
}  // namespace stormsim
