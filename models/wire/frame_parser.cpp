#include <cstring>

#include "models/wire/checksums.h"
#include "models/wire/extended_headers.h"
#include "models/wire/frame.h"

namespace stormsim {
namespace {

/// A frame's RoCEv2 packet, as far as can be told without its ICRC.
struct Located {
    FrameVerdict verdict;  ///< Roce if the packet gets as far as the check of its ICRC
    std::span<const u8> packet{};
    u32 ip_bytes = 0;  ///< Of the header
};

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

Located with_datagram(std::span<const u8> packet, u32 ip_bytes) {
    const auto datagram = packet.subspan(ip_bytes);
    // RoCEv2's packets are whole words.
    if (datagram.size() < UdpHeader::kBytes + Bth::kBytes + kIcrcBytes || datagram.size() % 4 != 0 ||
        UdpHeader::total_bytes.get(datagram.data()) != datagram.size()) {
        return {FrameVerdict::Malformed};
    }
    return {FrameVerdict::Roce, packet, ip_bytes};
}

Located locate_in_ipv4(std::span<const u8> bytes) {
    const auto packet = ipv4_packet(bytes);
    if (packet.empty()) {
        return {FrameVerdict::Malformed};
    }
    const u8* const ip = packet.data();
    if (Ipv4Header::protocol.get(ip) != Ipv4Header::kUdp || Ipv4Header::more_fragments.get(ip) != 0 ||
        Ipv4Header::fragment_offset.get(ip) != 0) {
        return {FrameVerdict::Other};
    }
    const auto datagram = packet.subspan(header_bytes_of(packet));
    if (datagram.size() < UdpHeader::kBytes) {
        return {FrameVerdict::Malformed};
    }
    if (UdpHeader::destination_port.get(datagram.data()) != UdpHeader::kRocePort) {
        return {FrameVerdict::Other};
    }
    // RoCEv2 allows no IP options.
    return header_bytes_of(packet) == Ipv4Header::kBytes ? with_datagram(packet, Ipv4Header::kBytes)
                                                         : Located{FrameVerdict::Malformed};
}

IpAddress source_of_ipv6(const u8* ip) {
    return {Ipv6Header::source_high.get(ip), Ipv6Header::source_low.get(ip)};
}

IpAddress destination_of_ipv6(const u8* ip) {
    return {Ipv6Header::destination_high.get(ip), Ipv6Header::destination_low.get(ip)};
}

/// A mapped address would pass for an IPv4 one, and so would a destination of zero in a RocePath.
bool has_ipv6_addresses(const u8* ip) {
    const IpAddress destination = destination_of_ipv6(ip);
    return !is_ipv4(source_of_ipv6(ip)) && !is_ipv4(destination) && destination != IpAddress{};
}

/// RoCEv2 allows no extension headers.
Located locate_in_ipv6(std::span<const u8> bytes) {
    const u8* const ip = bytes.data();
    if (bytes.size() < Ipv6Header::kBytes + UdpHeader::kBytes ||
        Ipv6Header::next_header.get(ip) != Ipv4Header::kUdp ||
        UdpHeader::destination_port.get(ip + Ipv6Header::kBytes) != UdpHeader::kRocePort) {
        return {FrameVerdict::Other};
    }
    const u32 total_bytes = Ipv6Header::kBytes + Ipv6Header::payload_bytes.get(ip);
    if (Ipv6Header::version.get(ip) != Ipv6Header::kVersion || total_bytes > bytes.size() ||
        !has_ipv6_addresses(ip)) {
        return {FrameVerdict::Malformed};
    }
    return with_datagram(bytes.first(total_bytes), Ipv6Header::kBytes);
}

Located locate(std::span<const u8> frame) {
    // Every kind of frame has at least a tag's worth of bytes behind its Ethernet header.
    if (frame.size() < EthernetHeader::kBytes + VlanTag::kBytes) {
        return {FrameVerdict::Malformed};
    }
    const auto bytes = frame.subspan(ip_offset(frame));
    switch (type_before(bytes.data())) {
        case EtherType::Ipv4: return locate_in_ipv4(bytes);
        case EtherType::Ipv6: return locate_in_ipv6(bytes);
        default: return {pause_quanta(frame) ? FrameVerdict::Pause : FrameVerdict::Other};
    }
}

bool has_right_icrc(std::span<const u8> packet) {
    u32 icrc = 0;
    std::memcpy(&icrc, packet.last(kIcrcBytes).data(), sizeof icrc);
    return icrc == invariant_crc(packet.first(packet.size() - kIcrcBytes));
}

void read_extended(const u8* bth, TransportHeaders& headers, ExtendedHeaders& extended) {
    const TransportLayout& layout = layout_of(headers.opcode);
    if (layout.payload == Bth::kBytes) {
        return;
    }
    if (layout.deth != 0) {
        headers.key = Key{Deth::queue_key.get(bth + layout.deth)};
        extended.queue = Deth::source_qp.get(bth + layout.deth);
    } else if (layout.xrceth != 0) {
        extended.queue = Xrceth::srq.get(bth + layout.xrceth);
    }
    if (layout.reth != 0) {
        headers.address = VirtualAddress{Reth::address.get(bth + layout.reth)};
        headers.key = Key{Reth::key.get(bth + layout.reth)};
        headers.dma_bytes = Reth::dma_bytes.get(bth + layout.reth);
    } else if (layout.aeth != 0) {
        headers.syndrome = static_cast<Syndrome>(Aeth::syndrome.get(bth + layout.aeth));
        headers.msn = Aeth::msn.get(bth + layout.aeth);
    } else if (layout.atomic_eth != 0) {
        headers.address = VirtualAddress{AtomicEth::address.get(bth + layout.atomic_eth)};
        headers.key = Key{AtomicEth::key.get(bth + layout.atomic_eth)};
        extended.operand = AtomicEth::swap_or_add.get(bth + layout.atomic_eth);
        extended.compare = AtomicEth::compare.get(bth + layout.atomic_eth);
    }
    if (layout.immediate != 0) {
        extended.immediate = ImmediateData::value.get(bth + layout.immediate);
    } else if (layout.atomic_ack_eth != 0) {
        extended.operand = AtomicAckEth::original.get(bth + layout.atomic_ack_eth);
    }
}

void read_ipv4(const u8* ip, ParsedFrame& parsed) {
    parsed.source.ip = Ipv4Address{Ipv4Header::source.get(ip)};
    parsed.destination.ip = Ipv4Address{Ipv4Header::destination.get(ip)};
    parsed.traffic_class = Ipv4Header::traffic_class.get(ip);
    parsed.hop_limit = Ipv4Header::time_to_live.get(ip);
}

void read_ipv6(const u8* ip, ParsedFrame& parsed) {
    parsed.source_ipv6 = source_of_ipv6(ip);
    parsed.destination_ipv6 = destination_of_ipv6(ip);
    parsed.source.ip = source_digest(parsed.source_ipv6);
    parsed.destination.ip = source_digest(parsed.destination_ipv6);
    parsed.traffic_class = static_cast<u8>(Ipv6Header::traffic_class.get(ip));
    parsed.flow_label = Ipv6Header::flow_label.get(ip);
    parsed.hop_limit = Ipv6Header::hop_limit.get(ip);
}

}  // namespace

std::span<const u8> roce_packet(std::span<const u8> frame) { return locate(frame).packet; }

ParsedFrame parse_frame(std::span<const u8> frame, std::optional<bool> icrc_is_right) {
    const auto [verdict, packet, ip_bytes] = locate(frame);
    ParsedFrame parsed{.verdict = verdict};
    if (verdict != FrameVerdict::Roce) {
        return parsed;
    }
    const bool is_intact = icrc_is_right ? *icrc_is_right : has_right_icrc(packet);
    const u8* const bth = &packet[ip_bytes + UdpHeader::kBytes];
    const Opcode opcode{Bth::opcode.get(bth)};
    const u32 header_bytes = ip_bytes + UdpHeader::kBytes + layout_of(opcode).payload;
    const u32 overhead = header_bytes + Bth::pad_bytes.get(bth) + kIcrcBytes;
    if (packet.size() < overhead || (is_intact && Bth::version.get(bth) != 0)) {
        parsed.verdict = is_intact ? FrameVerdict::Malformed : FrameVerdict::BadIcrc;
        return parsed;
    }
    parsed.verdict = is_intact ? FrameVerdict::Roce : FrameVerdict::BadIcrc;
    parsed.source.mac = MacAddress{EthernetHeader::source.get(frame.data())};
    parsed.destination.mac = MacAddress{EthernetHeader::destination.get(frame.data())};
    parsed.ip_offset = static_cast<u32>(packet.data() - frame.data());
    if (parsed.ip_offset != EthernetHeader::kBytes) {
        parsed.vlan = VlanTag::control.get(&frame[EthernetHeader::kBytes]);
    }
    parsed.is_ipv6 = ip_bytes == Ipv6Header::kBytes;
    parsed.is_ipv6 ? read_ipv6(packet.data(), parsed) : read_ipv4(packet.data(), parsed);
    parsed.qp = QpNumber{Bth::destination_qp.get(bth)};
    parsed.partition_key = Bth::partition_key.get(bth);
    parsed.headers.opcode = opcode;
    parsed.headers.ack_request = Bth::ack_request.get(bth) != 0;
    parsed.headers.solicited = Bth::solicited.get(bth) != 0;
    parsed.headers.psn = Psn{Bth::psn.get(bth)};
    parsed.headers.payload_bytes = static_cast<u32>(packet.size()) - overhead;
    read_extended(bth, parsed.headers, parsed.extended);
    parsed.payload_offset = parsed.ip_offset + header_bytes;
    return parsed;
}

RocePacket packet_of(const ParsedFrame& parsed) {
    return {.source = parsed.source,
            .source_ipv6 = parsed.source_ipv6,
            .path = {.route = {parsed.destination.mac, parsed.destination.ip, parsed.qp},
                     .ipv6 = parsed.destination_ipv6,
                     .flow_label = parsed.flow_label,
                     .vlan = parsed.vlan,
                     .hop_limit = parsed.hop_limit,
                     .traffic_class = parsed.traffic_class},
            .headers = parsed.headers,
            .extended = parsed.extended};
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
