#include <cstring>

#include "models/wire/checksums.h"
#include "models/wire/frame.h"
#include "models/wire/headers.h"

namespace stormsim {
namespace {

constexpr u32 kIpOffset = EthernetHeader::kBytes;
constexpr u32 kUdpOffset = kIpOffset + Ipv4Header::kBytes;
constexpr u32 kBthOffset = kUdpOffset + UdpHeader::kBytes;
constexpr u32 kExtendedOffset = kBthOffset + Bth::kBytes;
constexpr u8 kTimeToLive = 64;

/// Linux's convention: the product of the QP numbers is folded into a 20-bit flow label, and that into the
/// top quarter of the ports. Both directions of a connection get the same port, and so the same path.
u64 source_port_for(QpNumber local, QpNumber remote) {
    u64 product = u64{raw(local)} * raw(remote);
    product ^= product >> 20U;
    const u64 label = (product ^ (product >> 40U)) & 0xfffffU;
    return 0xc000U | ((label ^ (label >> 14U)) & 0x3fffU);
}

void write_ethernet(u8* header, MacAddress source, MacAddress destination, EtherType type) {
    EthernetHeader::destination.set(header, raw(destination));
    EthernetHeader::source.set(header, raw(source));
    EthernetHeader::type.set(header, raw(type));
}

/// The identification stays zero, which RFC 6864 allows in a packet that cannot be fragmented.
void write_ipv4(u8* header, Ipv4Address source, Ipv4Address destination, u8 traffic_class, u32 total_bytes) {
    Ipv4Header::version.set(header, Ipv4Header::kVersion);
    Ipv4Header::header_words.set(header, Ipv4Header::kBytes / 4);
    Ipv4Header::traffic_class.set(header, traffic_class);
    Ipv4Header::total_bytes.set(header, total_bytes);
    Ipv4Header::dont_fragment.set(header, 1);
    Ipv4Header::time_to_live.set(header, kTimeToLive);
    Ipv4Header::protocol.set(header, Ipv4Header::kUdp);
    Ipv4Header::source.set(header, raw(source));
    Ipv4Header::destination.set(header, raw(destination));
    Ipv4Header::checksum.set(header, ipv4_checksum({header, Ipv4Header::kBytes}));
}

void write_bth(u8* header, QpNumber destination, const TransportHeaders& headers, u32 pad_bytes) {
    Bth::opcode.set(header, raw(headers.opcode));
    Bth::solicited.set(header, headers.solicited ? 1 : 0);
    Bth::migrated.set(header, 1);  // The state of a QP that has no alternate path
    Bth::pad_bytes.set(header, pad_bytes);
    Bth::partition_key.set(header, Bth::kDefaultPartition);
    Bth::destination_qp.set(header, raw(destination));
    Bth::ack_request.set(header, headers.ack_request ? 1 : 0);
    Bth::psn.set(header, raw(headers.psn));
}

void write_extended(u8* header, const TransportHeaders& headers) {
    if (has_reth(headers.opcode)) {
        Reth::address.set(header, raw(headers.address));
        Reth::key.set(header, raw(headers.key));
        Reth::dma_bytes.set(header, headers.dma_bytes);
    } else if (has_aeth(headers.opcode)) {
        Aeth::syndrome.set(header, raw(headers.syndrome));
        Aeth::msn.set(header, headers.msn);
    }
}

}  // namespace

void write_headers(std::span<u8> frame, const Endpoint& source, QpNumber source_qp, const Route& route,
                   u8 traffic_class, const TransportHeaders& headers) {
    const u32 header_bytes = payload_offset(headers.opcode);
    const u32 payload_end = header_bytes + headers.payload_bytes;
    const u32 pad_bytes = round_up(headers.payload_bytes, 4U) - headers.payload_bytes;
    const u32 packet_end = payload_end + pad_bytes + kIcrcBytes;

    // Frames are reused, so reserved bits and both kinds of padding need clearing.
    std::memset(frame.data(), 0, header_bytes);
    std::memset(&frame[payload_end], 0, frame.size() - payload_end);

    write_ethernet(frame.data(), source.mac, route.mac, EtherType::Ipv4);
    write_ipv4(&frame[kIpOffset], source.ip, route.ip, traffic_class, packet_end - kIpOffset);
    UdpHeader::source_port.set(&frame[kUdpOffset], source_port_for(source_qp, route.qp));
    UdpHeader::destination_port.set(&frame[kUdpOffset], UdpHeader::kRocePort);
    UdpHeader::total_bytes.set(&frame[kUdpOffset], packet_end - kUdpOffset);
    write_bth(&frame[kBthOffset], route.qp, headers, pad_bytes);
    write_extended(&frame[kExtendedOffset], headers);
}

u32 icrc_offset(std::span<const u8> frame) {
    return kIpOffset + Ipv4Header::total_bytes.get(&frame[kIpOffset]) - kIcrcBytes;
}

void write_icrc(std::span<u8> frame) {
    const u32 offset = icrc_offset(frame);
    const u32 crc = invariant_crc(frame.subspan(kIpOffset, offset - kIpOffset));
    std::memcpy(&frame[offset], &crc, sizeof crc);
}

void write_pause(std::span<u8> frame, MacAddress source, u16 quanta) {
    std::memset(frame.data(), 0, kPauseFrameBytes);
    write_ethernet(frame.data(), source, MacAddress{PauseHeader::kDestinationMac}, EtherType::MacControl);
    PauseHeader::opcode.set(&frame[EthernetHeader::kBytes], PauseHeader::kOpcode);
    PauseHeader::quanta.set(&frame[EthernetHeader::kBytes], quanta);
}

}  // namespace stormsim
