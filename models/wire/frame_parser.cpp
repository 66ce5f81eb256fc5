#include <cstring>

#include "models/wire/checksums.h"
#include "models/wire/frame.h"
#include "models/wire/headers.h"

namespace stormsim {
namespace {

// Offsets in an IPv4 packet.
constexpr u32 kBthOffset = Ipv4Header::kBytes + UdpHeader::kBytes;
constexpr u32 kExtendedOffset = kBthOffset + Bth::kBytes;

u32 header_bytes_of(std::span<const u8> packet) { return 4U * Ipv4Header::header_words.get(packet.data()); }

/// The IPv4 packet at the start of `bytes`, or nothing if its header is damaged or it is cut short.
std::span<const u8> ipv4_packet(std::span<const u8> bytes) {
    if (bytes.size() < Ipv4Header::kBytes || Ipv4Header::version.get(bytes.data()) != Ipv4Header::kVersion) {
        return {};
    }
    const u32 header_bytes = header_bytes_of(bytes);
    const u32 total_bytes = Ipv4Header::total_bytes.get(bytes.data());
    if (header_bytes < Ipv4Header::kBytes || total_bytes < header_bytes || total_bytes > bytes.size() ||
        ipv4_checksum(bytes.first(header_bytes)) != 0) {
        return {};
    }
    return bytes.first(total_bytes);
}

/// Roce if the packet gets as far as the check of its ICRC.
FrameVerdict judge_form(std::span<const u8> packet) {
    if (packet.empty()) {
        return FrameVerdict::Malformed;
    }
    const u8* const ip = packet.data();
    if (Ipv4Header::protocol.get(ip) != Ipv4Header::kUdp || Ipv4Header::more_fragments.get(ip) != 0 ||
        Ipv4Header::fragment_offset.get(ip) != 0) {
        return FrameVerdict::Other;
    }
    const auto datagram = packet.subspan(header_bytes_of(packet));
    if (datagram.size() < UdpHeader::kBytes) {
        return FrameVerdict::Malformed;
    }
    if (UdpHeader::destination_port.get(datagram.data()) != UdpHeader::kRocePort) {
        return FrameVerdict::Other;
    }
    // RoCEv2 allows no IP options, and its packets are whole words.
    if (header_bytes_of(packet) != Ipv4Header::kBytes || packet.size() < kExtendedOffset + kIcrcBytes ||
        packet.size() % 4 != 0 || UdpHeader::total_bytes.get(datagram.data()) != datagram.size()) {
        return FrameVerdict::Malformed;
    }
    return FrameVerdict::Roce;
}

bool has_right_icrc(std::span<const u8> packet) {
    u32 icrc = 0;
    std::memcpy(&icrc, packet.last(kIcrcBytes).data(), sizeof icrc);
    return icrc == invariant_crc(packet.first(packet.size() - kIcrcBytes));
}

FrameVerdict judge(std::span<const u8> packet, std::optional<bool> icrc_is_right) {
    if (const FrameVerdict verdict = judge_form(packet); verdict != FrameVerdict::Roce) {
        return verdict;
    }
    if (!(icrc_is_right ? *icrc_is_right : has_right_icrc(packet))) {
        return FrameVerdict::BadIcrc;
    }
    return Bth::version.get(&packet[kBthOffset]) == 0 ? FrameVerdict::Roce : FrameVerdict::Malformed;
}

TransportHeaders read_transport(const u8* bth, u32 payload_bytes) {
    TransportHeaders headers{.opcode = Opcode{Bth::opcode.get(bth)},
                             .ack_request = Bth::ack_request.get(bth) != 0,
                             .solicited = Bth::solicited.get(bth) != 0,
                             .psn = Psn{Bth::psn.get(bth)},
                             .payload_bytes = payload_bytes};
    const u8* const extended = bth + Bth::kBytes;
    if (has_reth(headers.opcode)) {
        headers.address = VirtualAddress{Reth::address.get(extended)};
        headers.key = Key{Reth::key.get(extended)};
        headers.dma_bytes = Reth::dma_bytes.get(extended);
    } else if (has_aeth(headers.opcode)) {
        headers.syndrome = static_cast<Syndrome>(Aeth::syndrome.get(extended));
        headers.msn = Aeth::msn.get(extended);
    }
    return headers;
}

ParsedFrame parse_ipv4(std::span<const u8> frame, u32 ip_offset, std::optional<bool> icrc_is_right) {
    const auto packet = ipv4_packet(frame.subspan(ip_offset));
    const FrameVerdict verdict = judge(packet, icrc_is_right);
    if (verdict != FrameVerdict::Roce && verdict != FrameVerdict::BadIcrc) {
        return {.verdict = verdict};
    }
    const u8* const ip = packet.data();
    const u8* const bth = &packet[kBthOffset];
    const u32 header_bytes = payload_offset(Opcode{Bth::opcode.get(bth)}) - EthernetHeader::kBytes;
    const u32 overhead = header_bytes + Bth::pad_bytes.get(bth) + kIcrcBytes;
    if (packet.size() < overhead) {
        return {.verdict = verdict == FrameVerdict::Roce ? FrameVerdict::Malformed : verdict};
    }
    return {
        .verdict = verdict,
        .source = {MacAddress{EthernetHeader::source.get(frame.data())},
                   Ipv4Address{Ipv4Header::source.get(ip)}},
        .destination = {MacAddress{EthernetHeader::destination.get(frame.data())},
                        Ipv4Address{Ipv4Header::destination.get(ip)}},
        .qp = QpNumber{Bth::destination_qp.get(bth)},
        .partition_key = Bth::partition_key.get(bth),
        .traffic_class = Ipv4Header::traffic_class.get(ip),
        .headers = read_transport(bth, static_cast<u32>(packet.size()) - overhead),
        .payload_offset = ip_offset + header_bytes,
    };
}

/// Every kind of frame has at least a tag's worth of bytes behind its Ethernet header.
bool is_runt(std::span<const u8> frame) { return frame.size() < EthernetHeader::kBytes + VlanTag::kBytes; }

std::optional<u32> ipv4_offset(std::span<const u8> frame) {
    auto type = EtherType{EthernetHeader::type.get(frame.data())};
    u32 offset = EthernetHeader::kBytes;
    if (type == EtherType::Vlan) {
        type = EtherType{VlanTag::type.get(&frame[offset])};
        offset += VlanTag::kBytes;
    }
    return type == EtherType::Ipv4 ? std::optional(offset) : std::nullopt;
}

}  // namespace

std::span<const u8> roce_packet(std::span<const u8> frame) {
    const std::optional<u32> offset = is_runt(frame) ? std::nullopt : ipv4_offset(frame);
    const auto packet = offset ? ipv4_packet(frame.subspan(*offset)) : std::span<const u8>{};
    return judge_form(packet) == FrameVerdict::Roce ? packet : std::span<const u8>{};
}

ParsedFrame parse_frame(std::span<const u8> frame, std::optional<bool> icrc_is_right) {
    if (is_runt(frame)) {
        return {.verdict = FrameVerdict::Malformed};
    }
    if (const std::optional<u32> offset = ipv4_offset(frame)) {
        return parse_ipv4(frame, *offset, icrc_is_right);
    }
    return {.verdict = pause_quanta(frame) ? FrameVerdict::Pause : FrameVerdict::Other};
}

std::optional<u16> pause_quanta(std::span<const u8> frame) {
    if (frame.size() < EthernetHeader::kBytes + PauseHeader::kBytes ||
        EtherType{EthernetHeader::type.get(frame.data())} != EtherType::MacControl ||
        PauseHeader::opcode.get(&frame[EthernetHeader::kBytes]) != PauseHeader::kOpcode) {
        return std::nullopt;
    }
    return PauseHeader::quanta.get(&frame[EthernetHeader::kBytes]);
}

}  // namespace stormsim
