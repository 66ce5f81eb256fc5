#include "testbenches/host/qed/send_wqes.h"

#include <algorithm>
#include <limits>

namespace stormsim::qed {
namespace {

constexpr bool changes_key(SendOpcode opcode) {
    return opcode > SendOpcode::Send && opcode < SendOpcode::CompareSwap;
}

std::optional<RequestType> send_type(const SendRequest& request, QpType type) {
    using enum RequestType;
    if (request.invalidate) {
        return request.immediate ? std::nullopt : std::optional(SendWithInvalidate);
    }
    if (!is_datagram(type)) {
        return request.immediate ? SendWithImmediate : Send;
    }
    const RocePath* const path = request.destination;
    if (path == nullptr || raw(path->route.qp) > DatagramWqe::qp.kMask ||
        path->flow_label > DatagramWqe::flow_label.kMask) {
        return std::nullopt;
    }
    return request.immediate ? DatagramWithImmediate : Datagram;
}

/// The WQE has no field for the first page's offset or for the number of pages: they follow from the rest.
bool can_express_registration(const KeyChange& change) {
    if (change.page_log2 < kSmallestPageLog2 ||
        change.page_log2 > kSmallestPageLog2 + KeyWqe::page_shift.kMask) {
        return false;
    }
    const u64 page_bytes = u64{1} << change.page_log2;
    return (change.zero_based ? change.first_offset < page_bytes
                              : change.first_offset == raw(change.address) % page_bytes) &&
           divide_up(change.first_offset + change.bytes, page_bytes) <= change.pages.size();
}

// These return how many elements they wrote.

u32 write_send_sges(std::span<const Sge> sges, u8* element) {
    for (const Sge& sge : sges) {
        SendSge::length.set(element, sge.bytes);
        SendSge::address.set(element, raw(sge.address));
        SendSge::key.set(element, raw(sge.key));
        element += kElementBytes;
    }
    return static_cast<u32>(sges.size());
}

u32 write_inline_data(std::span<const Sge> sges, const ApplicationMemory& application, u8* elements) {
    constexpr u32 kGroupBytes = 8;
    u32 bytes = 0;
    for (const Sge& sge : sges) {
        application.read(sge.address, {elements + bytes, sge.bytes});
        bytes += sge.bytes;
    }
    for (u32 group = 0; group < bytes; group += kGroupBytes) {
        std::reverse(elements + group, elements + group + kGroupBytes);
    }
    return divide_up(bytes, kElementBytes);
}

u32 write_datagram_header(const RocePath& path, Key queue_key, u8* wqe) {
    const IpAddress address = is_ipv6(path) ? path.ipv6 : mapped(path.route.ip);
    SendWqe::remote_key.set(wqe, raw(queue_key));
    DatagramWqe::qp.set(wqe, raw(path.route.qp));
    DatagramWqe::hop_limit.set(wqe, path.hop_limit);
    DatagramWqe::mac.set(wqe, raw(path.route.mac));
    DatagramWqe::vlan.set(wqe, path.vlan);
    DatagramWqe::flow_label.set(wqe, path.flow_label);
    DatagramWqe::traffic_class.set(wqe, path.traffic_class);
    DatagramWqe::address_low.set(wqe, address.low);
    DatagramWqe::address_high.set(wqe, address.high);
    return kLongHeaderElements;
}

u32 write_connected_header(const SendRequest& request, u8* wqe) {
    SendWqe::xrc_srq.set(wqe, raw(request.remote_srq));
    if (request.opcode != SendOpcode::Send) {
        SendWqe::remote_address.set(wqe, raw(request.remote_address));
        SendWqe::remote_key.set(wqe, raw(request.remote_key));
    } else if (request.invalidate) {
        SendWqe::invalidated_key.set(wqe, raw(request.remote_key));
    }
    if (request.opcode <= SendOpcode::Send) {
        return kSendHeaderElements;
    }
    SendWqe::compare.set(wqe, request.compare);
    SendWqe::operand.set(wqe, request.operand);
    return kLongHeaderElements;
}

u32 write_transfer(const SendRequest& request, RequestType type, const ApplicationMemory& application,
                   u8* wqe) {
    const u64 bytes = payload_bytes(request);
    const bool is_inline =
        request.inline_data && (request.opcode == SendOpcode::Send || request.opcode == SendOpcode::Write);
    SendWqe::immediate.set(wqe, request.immediate.value_or(0));
    SendWqe::length.set(wqe, bytes);
    SendWqe::inline_data.set(wqe, is_inline && bytes > 0);
    const u32 header = is_datagram(type)
                           ? write_datagram_header(*request.destination, request.remote_key, wqe)
                           : write_connected_header(request, wqe);
    u8* const body = wqe + header * kElementBytes;
    return header + (is_inline ? write_inline_data(request.sges, application, body)
                               : write_send_sges(request.sges, body));
}

u32 write_key_change(const SendRequest& request, ObjectDirectory& directory, QpNumber qp, u8* wqe) {
    KeyWqe::key.set(wqe, raw(request.key));
    if (request.opcode == SendOpcode::LocalInvalidate) {
        return 1;
    }
    if (request.change == nullptr || request.change->bytes > KeyWqe::kMostBytes) {
        return 0;
    }
    const KeyChange& change = *request.change;
    KeyWqe::address.set(wqe, raw(change.address));
    KeyWqe::length_high.set(wqe, change.bytes >> 32U);
    KeyWqe::length_low.set(wqe, change.bytes);
    KeyWqe::remote_read.set(wqe, allows(change.access, Access::RemoteRead));
    KeyWqe::remote_write.set(wqe, allows(change.access, Access::RemoteWrite));
    KeyWqe::remote_atomic.set(wqe, allows(change.access, Access::RemoteAtomic));
    KeyWqe::local_write.set(wqe, allows(change.access, Access::LocalWrite));
    if (request.opcode == SendOpcode::BindWindow) {
        KeyWqe::window_zero_based.set(wqe, change.zero_based);
        KeyWqe::region.set(wqe, raw(change.region));
        return kSendHeaderElements;
    }
    if (!can_express_registration(change)) {
        return 0;
    }
    if (change.zero_based) {
        KeyWqe::address.set(wqe, change.first_offset);
    }
    KeyWqe::page_shift.set(wqe, change.page_log2 - kSmallestPageLog2);
    KeyWqe::region_zero_based.set(wqe, change.zero_based);
    KeyWqe::bind_enabled.set(wqe, allows(change.access, Access::Bind));
    KeyWqe::local_read.set(wqe, 1);
    KeyWqe::page_list.set(wqe, raw(directory.store_page_list(qp, change.pages)));
    return kSendHeaderElements;
}

}  // namespace

u64 payload_bytes(const SendRequest& request) {
    u64 bytes = 0;
    for (const Sge& sge : request.sges) {
        bytes += sge.bytes;
    }
    return changes_key(request.opcode) ? 0 : bytes;
}

std::optional<RequestType> request_type(const SendRequest& request, Protocol protocol, QpType type) {
    using enum RequestType;
    const u64 most_bytes =
        request.inline_data ? most_inline_bytes(protocol, type) : std::numeric_limits<u32>::max();
    if (request.sges.size() > kMostPostedSges || payload_bytes(request) > most_bytes) {
        return std::nullopt;
    }
    if (request.opcode == SendOpcode::Send) {
        return send_type(request, type);
    }
    if (request.invalidate || (request.immediate && request.opcode != SendOpcode::Write)) {
        return std::nullopt;
    }
    const bool may_be_atomic = protocol == Protocol::Roce && request.sges.size() == 1;
    switch (request.opcode) {
        case SendOpcode::Write: return request.immediate ? WriteWithImmediate : Write;
        case SendOpcode::Read: return Read;
        case SendOpcode::CompareSwap: return may_be_atomic ? std::optional(CompareSwap) : std::nullopt;
        case SendOpcode::FetchAdd: return may_be_atomic ? std::optional(FetchAdd) : std::nullopt;
        case SendOpcode::BindWindow: return Bind;
        case SendOpcode::LocalInvalidate: return LocalInvalidate;
        case SendOpcode::FastRegister: return FastRegister;
        default: return std::nullopt;
    }
}

u32 write_send_wqe(const SendRequest& request, RequestType type, const DeviceSurroundings& host, QpNumber qp,
                   u8* wqe) {
    SendWqe::type.set(wqe, raw(type));
    SendWqe::read_fence.set(wqe, request.fence);
    SendWqe::invalidate_fence.set(wqe, request.local_fence);
    SendWqe::solicited.set(wqe, request.solicited);
    return changes_key(request.opcode) ? write_key_change(request, host.directory, qp, wqe)
                                       : write_transfer(request, type, host.application, wqe);
}

}  // namespace stormsim::qed
