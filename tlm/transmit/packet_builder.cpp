#include "tlm/transmit/packet_builder.h"

#include <cstring>
#include <stdexcept>

namespace stormsim {
namespace {

constexpr u32 kLargestPayload = 4096;

/// Commands may come from a user's microcode, so their sizes are not trusted.
void require(bool consistent) {
    if (!consistent) {
        throw std::runtime_error("Xstorm described a packet whose payload and length disagree");
    }
}

}  // namespace

PacketBuilder::PacketBuilder(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric,
                             KeyPins& pins)
    : sc_module(name),
      latency_(config.packet_builder.latency / config.core.clock),
      fabric_(fabric),
      pins_(pins),
      port_(fabric, {Lane::PacketBuilder}, [this](Envelope& envelope) { receive(envelope); }) {}

void PacketBuilder::receive(Envelope& envelope) {
    const Message& message = envelope.message;
    const auto& command = message.body<PacketCommand>();
    const TransportHeaders& headers = command.headers;
    require(headers.payload_bytes <= (is<SendPacket>(message) ? kLargestPayload : kMostInlineBytes));

    Packet& packet = packets_.take();
    packet.unfinished_reads = 0;
    packet.readable = true;
    packet.key_generation = message.header.key_generation;
    packet.qp = message.header.object;
    packet.received = now();
    packet.headers = headers;
    packet.retransmission = command.retransmission;
    packet.frame.owner = &packet;
    packet.frame.tag = envelope.tag;
    std::vector<u8>& bytes = packet.frame.bytes;
    bytes.resize(frame_bytes(headers));
    write_headers(bytes, mac->address(), qp_number(message.header.object.index), command.route,
                  message.header.traffic_class, headers);
    const std::span<u8> payload =
        std::span(bytes).subspan(payload_offset(headers.opcode), headers.payload_bytes);
    if (is<SendPacket>(message)) {
        read_payload(packet, message.body<SendPacket>(), payload);
    } else {
        std::memcpy(payload.data(), message.body<SendInlinePacket>().payload, payload.size());
    }
    port_.recycle(envelope);
    backlog->grew(Bytes(bytes.size()));
    full_.set_if(fabric_.room(Lane::PacketBuilder) < kMostPacketsPerTurn, now());
    building_.push(packet);
    hand_on_complete();
}

void PacketBuilder::read_payload(Packet& packet, const SendPacket& command, std::span<u8> payload) {
    require(command.packet.fragment_count <= kMostFragments);
    for (const Fragment& fragment : std::span(command.fragments).first(command.packet.fragment_count)) {
        require(fragment.bytes > 0 && fragment.bytes <= payload.size());
        pins_.pin(packet.key_generation);
        dma.send(packet.reads[packet.unfinished_reads++] = {DmaKind::Read, Traffic::Payload, fragment.address,
                                                            payload.first(fragment.bytes), &packet,
                                                            packet.qp});
        payload = payload.subspan(fragment.bytes);
    }
    require(payload.empty());
}

void PacketBuilder::fetched(DmaRequest& request) {
    Packet& packet = *static_cast<Packet*>(request.owner);
    packet.readable = packet.readable && request.ok;
    --packet.unfinished_reads;
    pins_.unpin(packet.key_generation);
    hand_on_complete();
}

void PacketBuilder::hand_on_complete() {
    while (!building_.empty() && building_.front().unfinished_reads == 0) {
        Packet& packet = building_.pop();
        if (ActivityProbe* probe = port_.probes().activity) {
            probe->packet_built({packet.received, now()}, packet.qp, packet.headers);
        }
        if (packet.frame.tag != nullptr) {
            port_.probes().path->packet_built(*packet.frame.tag);
        }
        if (crc.send(packet.frame)) {
            sealed(packet.frame);
        }
    }
}

void PacketBuilder::sealed(Frame& frame) {
    if (!static_cast<Packet*>(frame.owner)->readable) {
        // Xstorm is done with the packet. A stomped ICRC keeps the peer from taking its bytes for good.
        frame.bytes[icrc_offset(frame.bytes)] ^= 0xffU;
    }
    frame.ready += latency_;
    to_mac.send(frame);
}

void PacketBuilder::on_wire(Frame& frame) {
    Packet& packet = *static_cast<Packet*>(frame.owner);
    count(packet);
    const Bytes bytes(frame.bytes.size());
    packets_.give_back(packet);
    port_.release(Lane::PacketBuilder);
    backlog->shrank(bytes);
    full_.set_if(fabric_.room(Lane::PacketBuilder) < kMostPacketsPerTurn, now());
}

void PacketBuilder::count(const Packet& packet) {
    const TransportHeaders& headers = packet.headers;
    counts_.retransmitted += packet.retransmission ? 1 : 0;
    if (headers.opcode == Opcode::ReadRequest) {
        ++counts_.read_requests;
    } else if (headers.opcode != Opcode::Acknowledge) {
        ++counts_.data_packets;
    } else if (is_ack(headers.syndrome)) {
        ++counts_.acks;
    } else {
        ++(is_rnr_nak(headers.syndrome) ? counts_.rnr_naks : counts_.naks);
    }
}

PacketBuilderStatistics PacketBuilder::statistics() const {
    PacketBuilderStatistics result = counts_;
    result.utilization = full_.share(now());
    return result;
}

}  // namespace stormsim
