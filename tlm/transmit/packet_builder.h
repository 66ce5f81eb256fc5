#pragma once

#include <array>

#include "models/cache/key_pins.h"
#include "tlm/ethernet/mac.h"
#include "tlm/pcie/dma_request.h"
#include "tlm/scheduler/scheduler.h"

namespace stormsim {

/// Makes frames from Xstorm's commands. It reads the payload of all of them at once, and hands the frames
/// on in the order of the commands.
class PacketBuilder : public sc_core::sc_module {
  public:
    Initiator<DmaRequest> dma{"dma", [this](DmaRequest& request) { fetched(request); }};
    Initiator<Frame> crc{"crc", [this](Frame& frame) { sealed(frame); }};
    Initiator<Frame> to_mac{"to_mac", [this](Frame& frame) { on_wire(frame); }};
    sc_core::sc_port<PortControl> mac{"mac"};
    sc_core::sc_port<TransmitBacklog> backlog{"backlog"};

    PacketBuilder(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric,
                  KeyPins& pins);

    [[nodiscard]] PacketBuilderStatistics statistics() const;

  private:
    struct Packet {
        Frame frame;
        std::array<DmaRequest, kMostFragments> reads;
        u32 unfinished_reads;
        bool readable;
        u32 key_generation;
        ObjectId qp;
        Duration received;
        TransportHeaders headers;
        bool retransmission;
        Packet* next;
    };

    void receive(Envelope& envelope);
    void read_payload(Packet& packet, const SendPacket& command, std::span<u8> payload);
    void fetched(DmaRequest& request);
    void hand_on_complete();
    void sealed(Frame& frame);
    void on_wire(Frame& frame);
    void count(const Packet& packet);

    Duration latency_;
    Fabric& fabric_;
    KeyPins& pins_;
    Pool<Packet> packets_;
    Fifo<Packet> building_;
    FabricPort port_;

    PacketBuilderStatistics counts_;
    LevelMeter full_;
};

}  // namespace stormsim
