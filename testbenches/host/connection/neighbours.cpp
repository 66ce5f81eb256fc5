#include "testbenches/host/connection/neighbours.h"

#include <algorithm>

#include "models/wire/frame.h"
#include "models/wire/segment.h"
#include "models/wire/tcp_headers.h"

namespace stormsim {
namespace {

constexpr u16 kArpType = 0x0806;
constexpr MacAddress kEveryMac{0xffff'ffff'ffff};
constexpr IpAddress kAllNodes{0xff02ULL << 48U, 1};

/// For IPv4 over Ethernet.
struct ArpPacket : WireFormat {
    STORMSIM_RECORD(ArpPacket);
    static constexpr u32 kBytes = 28;
    static constexpr u64 kFormat = 0x0001'0800'06'04;
    static constexpr u16 kRequest = 1;
    static constexpr u16 kReply = 2;
    STORMSIM_BITS(format, u64, 0, 16, 48);
    STORMSIM_BITS(operation, u16, 6);
    STORMSIM_BITS(sender_mac, u64, 8, 16, 48);
    STORMSIM_BITS(sender, u32, 14);
    STORMSIM_BITS(target_mac, u64, 18, 16, 48);
    STORMSIM_BITS(target, u32, 24);
};

/// A solicitation or an advertisement, counted from its IPv6 header.
struct DiscoveryPacket : WireFormat {
    STORMSIM_RECORD(DiscoveryPacket);
    static constexpr u32 kBytes = Ipv6Header::kBytes + 24;
    static constexpr u8 kIcmp = 58;
    static constexpr u8 kOnLink = 255;
    static constexpr u8 kSolicitation = 135;
    static constexpr u8 kAdvertisement = 136;
    STORMSIM_BITS(type, u8, 40);
    STORMSIM_BITS(code, u8, 41);
    STORMSIM_BITS(checksum, u16, 42);
    STORMSIM_BITS(solicited, u8, 44, 6, 1);
    STORMSIM_BITS(overrides, u8, 44, 5, 1);
    STORMSIM_BITS(target_high, u64, 48);
    STORMSIM_BITS(target_low, u64, 56);
};

struct DiscoveryOption : WireFormat {
    STORMSIM_RECORD(DiscoveryOption);
    static constexpr u32 kUnitBytes = 8;
    STORMSIM_BITS(type, u8, 0);
    STORMSIM_BITS(units, u8, 1);
    STORMSIM_BITS(mac, u64, 0, 0, 48);

    /// A solicitation names its source's MAC address, and an advertisement its target's.
    static constexpr u8 type_in(u8 packet_type) {
        return packet_type == DiscoveryPacket::kSolicitation ? 1 : 2;
    }
};

std::vector<u8> link_frame(const NetworkInterface& interface, MacAddress to, u16 type,
                           std::span<const u8> packet) {
    const u32 offset = EthernetHeader::kBytes + (interface.vlan ? VlanTag::kBytes : 0);
    std::vector<u8> frame(std::max<std::size_t>(offset + packet.size(), kShortestFrameBytes));
    EthernetHeader::destination.set(frame.data(), raw(to));
    EthernetHeader::source.set(frame.data(), raw(interface.mac));
    EthernetHeader::type.set(frame.data(), interface.vlan ? raw(EtherType::Vlan) : type);
    if (interface.vlan) {
        u8* const tag = frame.data() + EthernetHeader::kBytes;
        tag[0] = static_cast<u8>(*interface.vlan >> 8U);
        tag[1] = static_cast<u8>(*interface.vlan);
        VlanTag::type.set(tag, type);
    }
    std::ranges::copy(packet, frame.begin() + offset);
    return frame;
}

std::vector<u8> arp_frame(const NetworkInterface& interface, u16 operation, const Neighbour& target) {
    u8 packet[ArpPacket::kBytes] = {};
    ArpPacket::format.set(packet, ArpPacket::kFormat);
    ArpPacket::operation.set(packet, operation);
    ArpPacket::sender_mac.set(packet, raw(interface.mac));
    ArpPacket::sender.set(packet, interface.address.low);
    ArpPacket::target_mac.set(packet, raw(target.mac));
    ArpPacket::target.set(packet, target.address.low);
    return link_frame(interface, operation == ArpPacket::kRequest ? kEveryMac : target.mac, kArpType, packet);
}

/// RFC 2464 section 7.
Neighbour multicast(const IpAddress& group) {
    return {group, MacAddress{0x3333'0000'0000U | (group.low & 0xffff'ffffU)}};
}

std::vector<u8> discovery_frame(const NetworkInterface& interface, u8 type, const Neighbour& to,
                                const IpAddress& target) {
    using Packet = DiscoveryPacket;
    u8 packet[Packet::kBytes + DiscoveryOption::kUnitBytes] = {};
    Ipv6Header::version.set(packet, Ipv6Header::kVersion);
    Ipv6Header::payload_bytes.set(packet, sizeof packet - Ipv6Header::kBytes);
    Ipv6Header::next_header.set(packet, Packet::kIcmp);
    Ipv6Header::hop_limit.set(packet, Packet::kOnLink);
    Ipv6Header::source_high.set(packet, interface.address.high);
    Ipv6Header::source_low.set(packet, interface.address.low);
    Ipv6Header::destination_high.set(packet, to.address.high);
    Ipv6Header::destination_low.set(packet, to.address.low);
    Packet::type.set(packet, type);
    Packet::solicited.set(packet, type == Packet::kAdvertisement && to.address != kAllNodes);
    Packet::overrides.set(packet, type == Packet::kAdvertisement);
    Packet::target_high.set(packet, target.high);
    Packet::target_low.set(packet, target.low);
    u8* const option = packet + Packet::kBytes;
    DiscoveryOption::type.set(option, DiscoveryOption::type_in(type));
    DiscoveryOption::units.set(option, 1);
    DiscoveryOption::mac.set(option, raw(interface.mac));
    Packet::checksum.set(packet, transport_checksum(interface.address, to.address, Packet::kIcmp,
                                                    std::span(packet).subspan(Ipv6Header::kBytes)));
    return link_frame(interface, to.mac, raw(EtherType::Ipv6), packet);
}

NeighbourNews read_arp(const NetworkInterface& interface, std::span<const u8> bytes) {
    const u8* const packet = bytes.data();
    if (bytes.size() < ArpPacket::kBytes || ArpPacket::format.get(packet) != ArpPacket::kFormat ||
        mapped(Ipv4Address{ArpPacket::target.get(packet)}) != interface.address) {
        return {};
    }
    const Neighbour sender{mapped(Ipv4Address{ArpPacket::sender.get(packet)}),
                           MacAddress{ArpPacket::sender_mac.get(packet)}};
    if (ArpPacket::operation.get(packet) != ArpPacket::kRequest) {
        return {sender};
    }
    return {sender, arp_frame(interface, ArpPacket::kReply, sender)};
}

NeighbourNews read_discovery(const NetworkInterface& interface, std::span<const u8> bytes,
                             MacAddress sender) {
    using Packet = DiscoveryPacket;
    const u8* const packet = bytes.data();
    if (bytes.size() < Packet::kBytes) {
        return {};
    }
    const u32 length = Ipv6Header::kBytes + Ipv6Header::payload_bytes.get(packet);
    const u8 type = Packet::type.get(packet);
    const IpAddress source{Ipv6Header::source_high.get(packet), Ipv6Header::source_low.get(packet)};
    const IpAddress destination{Ipv6Header::destination_high.get(packet),
                                Ipv6Header::destination_low.get(packet)};
    const IpAddress target{Packet::target_high.get(packet), Packet::target_low.get(packet)};
    if (length < Packet::kBytes || length > bytes.size() || length % DiscoveryOption::kUnitBytes != 0 ||
        Ipv6Header::next_header.get(packet) != Packet::kIcmp ||
        Ipv6Header::hop_limit.get(packet) != Packet::kOnLink || Packet::code.get(packet) != 0 ||
        transport_checksum(source, destination, Packet::kIcmp,
                           bytes.first(length).subspan(Ipv6Header::kBytes)) != 0) {
        return {};
    }
    std::optional<MacAddress> named;
    for (u32 offset = Packet::kBytes; offset < length;) {
        const u8* const option = packet + offset;
        offset += DiscoveryOption::units.get(option) * DiscoveryOption::kUnitBytes;
        if (DiscoveryOption::units.get(option) == 0 || offset > length) {
            return {};
        }
        if (DiscoveryOption::type.get(option) == DiscoveryOption::type_in(type)) {
            named = MacAddress{DiscoveryOption::mac.get(option)};
        }
    }
    if (type == Packet::kAdvertisement && named) {
        return {Neighbour{target, *named}};
    }
    if (type != Packet::kSolicitation || target != interface.address) {
        return {};
    }
    if (source == IpAddress{}) {  // Somebody checks whether our address is free
        return {.answer = discovery_frame(interface, Packet::kAdvertisement, multicast(kAllNodes), target)};
    }
    const Neighbour asker{source, named.value_or(sender)};
    return {asker, discovery_frame(interface, Packet::kAdvertisement, asker, target)};
}

}  // namespace

bool is_on_vlan(const NetworkInterface& interface, std::optional<u16> tag) {
    return ((interface.vlan.value_or(0) ^ tag.value_or(0)) & VlanTag::id.kMask) == 0;
}

std::vector<u8> neighbour_query(const NetworkInterface& interface, const IpAddress& wanted) {
    if (is_ipv4(wanted)) {
        return arp_frame(interface, ArpPacket::kRequest, {wanted});
    }
    const IpAddress solicited_node{kAllNodes.high, 0x1'ff00'0000U | (wanted.low & 0xff'ffffU)};
    return discovery_frame(interface, DiscoveryPacket::kSolicitation, multicast(solicited_node), wanted);
}

NeighbourNews read_neighbour_frame(const NetworkInterface& interface, std::span<const u8> frame) {
    if (frame.size() < EthernetHeader::kBytes + VlanTag::kBytes) {
        return {};
    }
    std::span<const u8> packet = frame.subspan(EthernetHeader::kBytes);
    u16 type = EthernetHeader::type.get(frame.data());
    std::optional<u16> tag;
    if (type == raw(EtherType::Vlan)) {
        tag = VlanTag::id.get(packet.data());
        type = VlanTag::type.get(packet.data());
        packet = packet.subspan(VlanTag::kBytes);
    }
    if (!is_on_vlan(interface, tag) ||
        type != (is_ipv4(interface.address) ? kArpType : raw(EtherType::Ipv6))) {
        return {};
    }
    return type == kArpType
               ? read_arp(interface, packet)
               : read_discovery(interface, packet, MacAddress{EthernetHeader::source.get(frame.data())});
}

}  // namespace stormsim
