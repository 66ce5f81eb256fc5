// The packet builder's side of datagram QPs, of looping back and of the statistics sets.

#include "models/wire/tcp_headers.h"
#include "tlm/transmit/packet_builder.h"

namespace stormsim {
namespace {

u32 added_bytes(const DatagramOrder& order) { return order.routed ? ip_end(order.route.path) : 0; }

ChecksumOrder checksums_of(const DatagramOrder& order) {
    const u8 udp = has(order.form, FrameForm::Udp) ? Ipv4Header::kUdp : 0;
    const u8 protocol = has(order.form, FrameForm::Tcp) ? TcpHeader::kProtocol : udp;
    if (!order.routed) {
        return {order.ip_offset, order.transport_offset, has(order.form, FrameForm::Ipv4),
                order.sums_ip_header, protocol};
    }
    const TcpPath& path = order.route.path;
    return {EthernetHeader::kBytes + (path.tagged ? VlanTag::kBytes : 0), ip_end(path), is_ipv4(path.local),
            false, protocol};
}

}  // namespace

void PacketBuilder::begin_datagram(Packet& packet, const SendDatagram& command) {
    require(command.frame.bytes <= kLargestRawFrame);
    packet.kind = Kind::Datagram;
    packet.retransmission = false;
    packet.datagram = command;
    packet.frame.tag = nullptr;
    packet.frame.fpdu = CrcRequest{.kind = CrcKind::Crc32c};
    const u32 start = added_bytes(command.order);
    packet.frame.bytes.assign(std::max(start + command.frame.bytes, kShortestFrameBytes), 0);
    read_payload(packet, {&command.frame, 1},
                 std::span(packet.frame.bytes).subspan(start, command.frame.bytes));
}

void PacketBuilder::finish_datagram(Packet& packet) {
    const DatagramOrder& order = packet.datagram.order;
    const std::span<u8> frame =
        std::span(packet.frame.bytes).first(added_bytes(order) + packet.datagram.frame.bytes);
    if (order.routed) {
        const DatagramRoute& route = order.route;
        write_ip_headers(frame,
                         {.path = route.path,
                          .local_mac = route.local_mac != MacAddress{} ? route.local_mac : mac->address().mac,
                          .traffic_class = route.traffic_class,
                          .hop_limit = route.hop_limit,
                          .flow_label = route.flow_label},
                         route.protocol);
    }
    write_checksums(frame, checksums_of(order));
    port_.post(packet.qp, DatagramFetched{packet.datagram.ticket, packet.readable});
}

/// So does a raw frame that the host has addressed to its own port, since its command has no flag for that.
bool PacketBuilder::loops_back(const Packet& packet) const {
    const std::vector<u8>& bytes = packet.frame.bytes;
    if (packet.kind == Kind::Raw && bytes.size() >= EthernetHeader::kBytes &&
        MacAddress{EthernetHeader::destination.get(bytes.data())} == mac->address().mac) {
        return true;
    }
    return packet.kind == Kind::Datagram ? packet.datagram.order.loops_back
                                         : packet.is_segment() && packet.traits->loops_back;
}

void PacketBuilder::loop_back(Packet& packet) {
    Frame& frame = frames->borrow(*this);
    if (packet.kind == Kind::Datagram) {
        frame.looped_by = packet.qp;
    } else {
        counts_.retransmitted += packet.retransmission ? 1 : 0;
        count_segment(packet);
        count_in_set(packet);
    }
    frame.bytes.swap(packet.frame.bytes);
    frame.arrived = now();
    const Bytes bytes = packet.backlog;
    packets_.give_back(packet);
    to_parser.send(frame);
    backlog->shrank(bytes);
}

void PacketBuilder::returned(Bytes /*bytes*/) {
    port_.release(Lane::PacketBuilder);
    full_.set_if(fabric_.room(Lane::PacketBuilder) < kMostPacketsPerTurn, now());
}

void PacketBuilder::count_in_set(const Packet& packet) {
    const u32 set =
        packet.is_segment() ? packet.traits->statistics_set : TraitsTable::set_of(packet.qp.function);
    traits_.sets().count_sent(set, outline_frame(packet.frame.bytes), packet.retransmission);
}

}  // namespace stormsim
