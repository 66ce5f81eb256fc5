#include "testbenches/exec/preload/datagram_ring.h"

#include <algorithm>
#include <span>

#include "models/hsi/qed/rings.h"

namespace stormsim::preload {
namespace {

using qed::DatagramWqe;
using qed::kElementBytes;
using qed::SendWqe;

constexpr u64 kLargestWqe = u64{qed::kMostSendElements} * kElementBytes;

std::span<const ibv_sge> sges_of(const ibv_send_wr& request) {
    return {request.sg_list, static_cast<std::size_t>(request.num_sge)};
}

u64 payload_bytes(const ibv_send_wr& request) {
    u64 bytes = 0;
    for (const ibv_sge& sge : sges_of(request)) {
        bytes += sge.length;
    }
    return bytes;
}

void write_destination(const ibv_send_wr& request, u8* wqe) {
    const auto& address = *static_cast<const AddressHandle*>(request.wr.ud.ah);
    SendWqe::remote_key.set(wqe, request.wr.ud.remote_qkey);
    DatagramWqe::qp.set(wqe, request.wr.ud.remote_qpn);
    DatagramWqe::hop_limit.set(wqe, address.route.hop_limit);
    DatagramWqe::mac.set(wqe, address.hop.mac);
    DatagramWqe::vlan.set(wqe, address.hop.vlan);
    DatagramWqe::flow_label.set(wqe, address.route.flow_label);
    DatagramWqe::traffic_class.set(wqe, address.route.traffic_class);
    DatagramWqe::address_high.set(wqe, be64toh(address.route.dgid.global.subnet_prefix));
    DatagramWqe::address_low.set(wqe, be64toh(address.route.dgid.global.interface_id));
}

// These return how many elements they wrote.

u32 write_sges(const ibv_send_wr& request, u8* element) {
    for (const ibv_sge& sge : sges_of(request)) {
        qed::SendSge::length.set(element, sge.length);
        qed::SendSge::address.set(element, sge.addr);
        qed::SendSge::key.set(element, sge.lkey);
        element += kElementBytes;
    }
    return request.num_sge;
}

u32 write_inline(const ibv_send_wr& request, u8* elements) {
    u32 bytes = 0;
    for (const ibv_sge& sge : sges_of(request)) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        for (const u8 byte : std::span(reinterpret_cast<const u8*>(sge.addr), sge.length)) {
            elements[bytes++ ^ 7U] = byte;
        }
    }
    return divide_up(bytes, kElementBytes);
}

}  // namespace

DatagramRing::DatagramRing(u32 depth, bool signals_all)
    : bytes_(std::max(depth, 1U) * kLargestWqe),
      ring_(static_cast<u8*>(std::calloc(bytes_, 1)), std::free),
      signals_all_(signals_all) {}

bool DatagramRing::can_express(const ibv_send_wr& request) {
    return (request.opcode == IBV_WR_SEND || request.opcode == IBV_WR_SEND_WITH_IMM) &&
           request.wr.ud.ah != nullptr && request.wr.ud.remote_qpn <= DatagramWqe::qp.kMask &&
           static_cast<u32>(request.num_sge) <= kMostSges &&
           payload_bytes(request) <=
               ((request.send_flags & IBV_SEND_INLINE) != 0 ? kMostDatagramInlineBytes : ~u32{0});
}

void DatagramRing::push(const ibv_send_wr& request) {
    const auto has = [&](u32 flag) { return (request.send_flags & flag) != 0; };
    const bool has_immediate = request.opcode == IBV_WR_SEND_WITH_IMM;
    const u64 payload = payload_bytes(request);
    alignas(8) u8 wqe[kLargestWqe] = {};
    u8* const body = wqe + std::size_t{qed::kLongHeaderElements} * kElementBytes;
    const u32 elements = qed::kLongHeaderElements +
                         (has(IBV_SEND_INLINE) ? write_inline(request, body) : write_sges(request, body));
    write_destination(request, wqe);
    SendWqe::type.set(
        wqe, raw(has_immediate ? qed::RequestType::DatagramWithImmediate : qed::RequestType::Datagram));
    SendWqe::immediate.set(wqe, has_immediate ? be32toh(request.imm_data) : 0);
    SendWqe::length.set(wqe, payload);
    SendWqe::signalled.set(wqe, signals_all_ || has(IBV_SEND_SIGNALED));
    SendWqe::solicited.set(wqe, has(IBV_SEND_SOLICITED));
    SendWqe::inline_data.set(wqe, has(IBV_SEND_INLINE) && payload > 0);
    SendWqe::elements.set(wqe, elements);
    SendWqe::previous_elements.set(wqe, previous_elements_);
    previous_elements_ = elements;
    for (const u8 byte : std::span(wqe).first(std::size_t{elements} * kElementBytes)) {
        ring_.get()[offset_] = byte;
        offset_ = (offset_ + 1) % bytes_;
    }
}

}  // namespace stormsim::preload
