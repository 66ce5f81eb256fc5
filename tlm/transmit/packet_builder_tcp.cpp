// The packet builder's side of TCP and of the host's raw frames. An FPDU is always made whole, behind room
// for the headers, because its CRC covers all of it; then the slice that was asked for becomes a segment.

#include <algorithm>
#include <cstring>

#include "models/wire/mpa.h"
#include "tlm/transmit/packet_builder.h"

namespace stormsim {
namespace {

constexpr u32 kLongestRawFrame = 9728;

FpduCommand next_after(FpduCommand command) {
    DdpHeader& header = command.header;
    if (header.tagged()) {
        header.tagged_offset = header.tagged_offset + header.payload_bytes();
    } else {
        header.message_offset += header.payload_bytes();
    }
    command.tcp.sequence = command.tcp.sequence + command.bytes;
    command.framing = command.framing.after(command.bytes);
    command.bytes = static_cast<u16>(command.framing.with_markers(fpdu_bytes(header.ulpdu_bytes)));
    return command;
}

}  // namespace

void PacketBuilder::begin_segment(Packet& packet, const Message& message, const TcpPath& path,
                                  const TcpHeaders& tcp) {
    const WireTraits& traits = traits_.of(packet.qp).traits;
    packet.traits = &traits;
    packet.segment = {.path = path,
                      .local_mac = traits.local_mac != MacAddress{} ? traits.local_mac : mac->address().mac,
                      .traffic_class = message.header.traffic_class,
                      .tcp = tcp,
                      .hop_limit = traits.hop_limit != 0 ? traits.hop_limit : kUsualHopLimit,
                      .may_fragment = traits.may_fragment,
                      .flow_label = traits.flow_label};
    packet.segment.tcp.timestamp = tcp_timestamp(now()) + traits.timestamp_offset;
    packet.frame.fpdu = CrcRequest{.kind = CrcKind::Crc32c};
}

void PacketBuilder::begin_control(Packet& packet, const Message& message) {
    const auto& command = message.body<SendSegment>();
    require(command.options.sack_count <= kSentSackBlocks);
    packet.kind = command.tcp.flags == TcpFlags::Psh ? Kind::Release : Kind::Control;
    packet.retransmission = command.retransmission;
    begin_segment(packet, message, command.path, command.tcp);
    packet.segment.options = command.options;
    packet.frame.bytes.resize(header_bytes(packet.segment));
}

void PacketBuilder::begin_fpdu(Packet& packet, const Message& message) {
    const bool follows = is<SendNextFpdu>(message);
    require(!follows || (last_fpdu_qp_ == packet.qp.index && last_fpdu_.skip == 0 && !last_fpdu_.unframed));
    const FpduCommand& command = packet.fpdu = last_fpdu_ =
        follows ? next_after(last_fpdu_) : message.body<FpduCommand>();
    last_fpdu_qp_ = packet.qp.index;
    const DdpHeader& header = command.header;
    packet.kind = Kind::Fpdu;
    packet.retransmission = command.retransmission;
    begin_segment(packet, message, command.path, command.tcp);
    const u32 start = header_bytes(packet.segment);
    const u32 bytes =
        command.unframed ? header.ulpdu_bytes : command.framing.with_markers(fpdu_bytes(header.ulpdu_bytes));
    require(command.bytes > 0 && u32{command.skip} + command.bytes <= bytes &&
            (command.unframed || (header.ulpdu_bytes >= header.bytes() && command.framing.phase % 4 == 0)));
    if (traits_.is_used() && !command.unframed && !command.retransmission && command.skip == 0) {
        traits_.sets().count_fpdu(packet.traits->statistics_set, header, false);
    }
    packet.frame.bytes.resize(start + bytes);
    const std::span<u8> fpdu = std::span(packet.frame.bytes).subspan(start);
    const std::span<u8> payload =
        command.unframed ? fpdu : fpdu.subspan(payload_offset(header), header.payload_bytes());
    if (command.framing.crc && !command.unframed) {
        packet.frame.fpdu = CrcRequest{start, start + bytes - kMpaCrcBytes, CrcKind::Crc32c};
    }
    if (follows) {
        const auto& next = message.body<SendNextFpdu>();
        require(next.fragment_count <= kMostFragments);
        read_payload(packet, std::span(next.fragments).first(next.fragment_count), payload);
    } else if (is<SendFpdu>(message)) {
        require(command.fragment_count <= kMostFragments);
        read_payload(packet, std::span(message.body<SendFpdu>().fragments).first(command.fragment_count),
                     payload);
    } else {
        require(payload.size() <= kMostIwarpInlineBytes);
        std::memcpy(payload.data(), message.body<SendInlineFpdu>().payload, payload.size());
    }
}

void PacketBuilder::begin_raw(Packet& packet, const Fragment& frame) {
    require(frame.bytes <= kLongestRawFrame);
    packet.kind = Kind::Raw;
    packet.retransmission = false;
    packet.frame.fpdu = CrcRequest{.kind = CrcKind::Crc32c};
    packet.frame.bytes.assign(std::max(frame.bytes, kShortestFrameBytes), 0);
    read_payload(packet, {&frame, 1}, std::span(packet.frame.bytes).first(frame.bytes));
}

void PacketBuilder::frame_payload(Packet& packet) {
    const std::span<u8> bytes = packet.frame.bytes;
    const u32 start = header_bytes(packet.segment);
    // The buffer's last use must not show in reports.
    std::memset(bytes.data(), 0, start);
    if (packet.kind == Kind::Fpdu && !packet.fpdu.unframed) {
        frame_fpdu(bytes.subspan(start), packet.fpdu.header, packet.fpdu.framing);
    }
}

/// The segment may be another QP's.
void PacketBuilder::take_held(Packet& packet, HeldSegments::Held& held) {
    const u32 clock = packet.segment.tcp.timestamp - packet.traits->timestamp_offset;
    packet.traits = &traits_.of(held.qp).traits;
    held_.take(held, clock + packet.traits->timestamp_offset, packet.frame.bytes);
}

bool PacketBuilder::finish_segment(Packet& packet) {
    std::vector<u8>& bytes = packet.frame.bytes;
    if (!packet.readable) {
        return false;  // As if the link had lost it. No CRC could be relied on to spoil it
    }
    if (!packet.is_segment()) {
        return true;
    }
    if (packet.kind == Kind::Release) {
        HeldSegments::Held* const held = held_.find(packet.qp);
        if (held != nullptr) {
            take_held(packet, *held);
        }
        return held != nullptr;
    }
    if (packet.kind == Kind::Fpdu) {
        const FpduCommand& command = packet.fpdu;
        const u32 start = header_bytes(packet.segment);
        bytes.erase(bytes.begin() + start, bytes.begin() + start + command.skip);
        bytes.resize(start + command.bytes);
        if (command.hold ||
            (held_.size() > 0 && !command.retransmission && held_.find(packet.qp) != nullptr)) {
            HeldSegments::Held& held = held_.add(packet.qp, packet.segment, std::span(bytes).subspan(start));
            if (command.hold && held_.size() <= most_held_) {
                return false;
            }
            take_held(packet, command.hold ? held_.oldest() : held);
            return true;
        }
    }
    seal_segment(bytes, packet.segment);
    return true;
}

void PacketBuilder::report_segment(Packet& packet) const {
    const Probes& probes = port_.probes();
    if (probes.activity != nullptr) {
        probes.activity->segment_built({packet.received, now()}, packet.frame.bytes);
    }
    if (probes.path != nullptr && packet.is_segment() && !loops_back(packet)) {
        const ParsedSegment sent = parse_segment(packet.frame.bytes);
        packet.frame.tag = probes.path->segment_built(packet.qp, sent.tcp, sent.payload_bytes);
    }
}

void PacketBuilder::count_segment(const Packet& packet) {
    const RdmapOpcode opcode = packet.fpdu.header.opcode();
    if (!packet.is_segment()) {
        ++counts_.raw_frames;
    } else if (packet.kind == Kind::Control) {
        ++counts_.acks;
    } else if (packet.kind == Kind::Release) {
        ++counts_.data_packets;
    } else if (!packet.fpdu.unframed && opcode != RdmapOpcode::Terminate) {
        ++(opcode == RdmapOpcode::ReadRequest ? counts_.read_requests : counts_.data_packets);
    }
}

}  // namespace stormsim
