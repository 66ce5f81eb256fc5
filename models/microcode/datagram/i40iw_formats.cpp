#include "models/hsi/i40iw/datagram.h"
#include "models/hsi/i40iw/rings.h"
#include "models/hsi/i40iw/tables.h"
#include "models/microcode/datagram/formats.h"
#include "models/wire/tcp_headers.h"

namespace stormsim::microcode::i40iw_datagrams {
namespace {

using i40iw::UdaNetwork;
using i40iw::UdaSendWqe;
using i40iw::UdaTransport;

void take_vector(const i40iw::AddressVector& vector, OutboundDatagram& datagram, Step& step) {
    if (vector.valid == 0 || is_ipv4(vector.local) != is_ipv4(vector.remote)) {
        datagram.stage = RoutingStage::Failed;
        return;
    }
    DatagramRoute& route = datagram.order.route;
    route.path = {
        .local = vector.local, .remote = vector.remote, .vlan = vector.vlan, .tagged = vector.tagged != 0};
    route.local_mac = vector.local_mac;
    route.flow_label = vector.flow_label;
    route.traffic_class = vector.traffic_class;
    route.hop_limit = vector.hop_limit;
    datagram.stage = RoutingStage::Neighbour;
    step.send(ReadHmc{vector.arp_index, i40iw::ArpEntry::kObject, 1});
}

}  // namespace

void begin_order(const SendRequest& request, OutboundDatagram& datagram, Step& step) {
    const u64 words[] = {0, 0, raw(request.remote_address), request.key_order.bytes};
    const u8* const wqe = bytes_in(words);
    if (request.opcode != UdaSendWqe::kSend || request.is_inline || request.sge_count > 1) {
        datagram.stage = RoutingStage::Failed;
        return;
    }
    const auto network = static_cast<UdaNetwork>(UdaSendWqe::network.get(wqe));
    const auto transport = static_cast<UdaTransport>(UdaSendWqe::transport.get(wqe));
    const u32 ip_offset = 2 * UdaSendWqe::mac_words.get(wqe);
    const bool routed = ip_offset == 0;
    const bool has_ip = !routed && network != UdaNetwork::Other;
    const u32 transport_offset = ip_offset + (has_ip ? 4 * UdaSendWqe::ip_words.get(wqe) : 0);
    const u32 end = transport_offset + 4 * UdaSendWqe::transport_words.get(wqe);
    FrameForm form = network == UdaNetwork::Ipv6 ? FrameForm::Ipv6 : FrameForm::Ipv4;
    if (transport == UdaTransport::Tcp || transport == UdaTransport::Udp) {
        form = form | (transport == UdaTransport::Tcp ? FrameForm::Tcp : FrameForm::Udp);
    }
    datagram = {.order = {.route = {.protocol = static_cast<u8>(UdaSendWqe::next_header.get(wqe))},
                          .ip_offset = static_cast<u16>(ip_offset),
                          .transport_offset = static_cast<u16>(transport_offset),
                          .form = form,
                          .sums_ip_header = network == UdaNetwork::Ipv4WithChecksum,
                          .routed = routed,
                          .loops_back = UdaSendWqe::loops_back.get(wqe) != 0},
                .least_bytes =
                    static_cast<u16>(routed || end > EthernetHeader::kBytes ? end : EthernetHeader::kBytes),
                .stage = routed ? RoutingStage::Vector : RoutingStage::Done};
    if (routed) {
        step.send(ReadHmc{UdaSendWqe::address_vector.get(wqe), i40iw::AddressVector::kObject, 1});
    }
}

void continue_order(const HmcData& reply, OutboundDatagram& datagram, Step& step) {
    const auto& neighbour = *reinterpret_cast<const i40iw::ArpEntry*>(reply.words);
    if (reply.bytes != 0 && datagram.stage == RoutingStage::Vector) {
        take_vector(*reinterpret_cast<const i40iw::AddressVector*>(reply.words), datagram, step);
    } else if (reply.bytes != 0 && neighbour.valid != 0) {
        datagram.order.route.path.remote_mac = neighbour.mac;
        datagram.stage = RoutingStage::Done;
    } else {
        datagram.stage = RoutingStage::Failed;
    }
}

u32 error_code(Cause cause) { return i40iw::flush_code(cause); }

}  // namespace stormsim::microcode::i40iw_datagrams
