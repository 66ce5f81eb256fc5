#include "testbenches/host/qed/queue_pair.h"

#include <algorithm>
#include <limits>

#include "models/hsi/qed/bar.h"

namespace stormsim::qed {
namespace {

std::optional<RequestType> request_type(const SendRequest& request) {
    if (request.invalidate) {
        return request.opcode == SendOpcode::Send ? std::optional(RequestType::SendWithInvalidate)
                                                  : std::nullopt;
    }
    switch (request.opcode) {
        case SendOpcode::Write: return RequestType::Write;
        case SendOpcode::Read: return RequestType::Read;
        case SendOpcode::Send: return RequestType::Send;
        case SendOpcode::BindWindow: return RequestType::Bind;
        case SendOpcode::LocalInvalidate: return RequestType::LocalInvalidate;
        case SendOpcode::FastRegister: return RequestType::FastRegister;
        default: return std::nullopt;
    }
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

u64 total_bytes(std::span<const Sge> sges) {
    u64 bytes = 0;
    for (const Sge& sge : sges) {
        bytes += sge.bytes;
    }
    return bytes;
}

u32 write_send_sges(std::span<const Sge> sges, u8* element) {
    for (const Sge& sge : sges) {
        SendSge::length.set(element, sge.bytes);
        SendSge::address.set(element, raw(sge.address));
        SendSge::key.set(element, raw(sge.key));
        element += kElementBytes;
    }
    return static_cast<u32>(sges.size());
}

Status decode(std::span<const Status> statuses, u8 code) {
    return code < statuses.size() ? statuses[code] : Status::General;
}

void describe_receive(const u8* cqe, Completion& completion) {
    if (completion.status == Status::Success) {
        completion.bytes = Cqe::length.get(cqe);
        if (Cqe::invalidated.get(cqe) != 0) {
            completion.invalidated = Key{Cqe::invalidated_key.get(cqe)};
        }
    }
}

}  // namespace

QueuePair::QueuePair(const DeviceSurroundings& host, u32 index, HostRing send, HostRing receive,
                     bool signal_all)
    : host_(host),
      index_(index),
      send_(std::move(send)),
      receive_(std::move(receive)),
      signal_all_(signal_all) {}

PostResult QueuePair::post_send(std::span<const SendRequest> requests) {
    PostResult result;
    for (const SendRequest& request : requests) {
        result.refusal = write_send(request);
        if (!result.ok()) {
            break;
        }
        ++result.posted;
    }
    if (result.posted > 0 && host_.protocol == Protocol::Iwarp) {
        ring_doorbell(bar::kIwarpPage + bar::kSendDoorbell, index_, send_.producer());
    } else if (result.posted > 0) {
        ring_doorbell(bar::kSendDoorbell, send_cid(index_), send_.producer());
    }
    return result;
}

PostResult QueuePair::post_recv(std::span<const ReceiveRequest> requests) {
    PostResult result;
    for (const ReceiveRequest& request : requests) {
        result.refusal = write_receive(request);
        if (!result.ok()) {
            break;
        }
        ++result.posted;
        if (host_.protocol == Protocol::Iwarp) {
            ring_doorbell(bar::kIwarpPage + bar::kIwarpReceiveDoorbell, index_, receive_.producer());
            ring_doorbell(bar::kIwarpPage + bar::kIwarpFlagDoorbell, index_, kReceiveFlag);
        } else {
            ring_doorbell(bar::kReceiveDoorbell, receive_cid(index_), receive_.producer());
        }
    }
    return result;
}

Refusal QueuePair::write_send(const SendRequest& request) {
    const std::optional<RequestType> type = request_type(request);
    const u64 bytes = total_bytes(request.sges);
    const u64 most_bytes =
        request.inline_data ? most_inline_bytes(host_.protocol) : std::numeric_limits<u32>::max();
    if (!type || request.sges.size() > kMostPostedSges || bytes > most_bytes) {
        return Refusal::Invalid;
    }
    if (send_.full()) {
        return Refusal::QueueFull;
    }

    alignas(8) u8 wqe[kLargestSendWqe] = {};
    const bool moves_data = request.opcode <= SendOpcode::Send;
    const u32 elements = moves_data ? write_transfer(request, wqe) : write_key_change(request, wqe);
    if (elements == 0 || !send_.admits(u64{elements} * kElementBytes)) {
        return Refusal::Invalid;
    }
    const bool signalled = request.signalled || signal_all_;
    SendWqe::type.set(wqe, raw(*type));
    SendWqe::signalled.set(wqe, signalled);
    SendWqe::read_fence.set(wqe, request.fence);
    SendWqe::invalidate_fence.set(wqe, request.local_fence);
    SendWqe::solicited.set(wqe, request.solicited);
    SendWqe::elements.set(wqe, elements);
    SendWqe::previous_elements.set(wqe, previous_elements_);
    previous_elements_ = static_cast<u8>(elements);
    send_.push({wqe, elements * kElementBytes}, {request.id, moves_data ? static_cast<u32>(bytes) : 0,
                                                 completion_kind(request.opcode), signalled});
    return Refusal::None;
}

u32 QueuePair::write_transfer(const SendRequest& request, u8* wqe) const {
    const u64 bytes = total_bytes(request.sges);
    const bool is_inline = request.inline_data && request.opcode != SendOpcode::Read;
    SendWqe::length.set(wqe, bytes);
    SendWqe::inline_data.set(wqe, is_inline && bytes > 0);
    if (request.opcode != SendOpcode::Send) {
        SendWqe::remote_address.set(wqe, raw(request.remote_address));
        SendWqe::remote_key.set(wqe, raw(request.remote_key));
    } else if (request.invalidate) {
        SendWqe::invalidated_key.set(wqe, raw(request.remote_key));
    }
    u8* const body = wqe + kSendHeaderElements * kElementBytes;
    return kSendHeaderElements +
           (is_inline ? write_inline_data(request.sges, body) : write_send_sges(request.sges, body));
}

u32 QueuePair::write_key_change(const SendRequest& request, u8* wqe) const {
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
    KeyWqe::page_list.set(wqe, raw(host_.directory.store_page_list(qp_number(index_), change.pages)));
    return kSendHeaderElements;
}

u32 QueuePair::write_inline_data(std::span<const Sge> sges, u8* elements) const {
    constexpr u32 kGroupBytes = 8;
    u32 bytes = 0;
    for (const Sge& sge : sges) {
        host_.application.read(sge.address, {elements + bytes, sge.bytes});
        bytes += sge.bytes;
    }
    for (u32 group = 0; group < bytes; group += kGroupBytes) {
        std::reverse(elements + group, elements + group + kGroupBytes);
    }
    return divide_up(bytes, kElementBytes);
}

Refusal QueuePair::write_receive(const ReceiveRequest& request) {
    if (request.sges.size() > kMostSges || !receive_.admits(request.sges.size() * kElementBytes)) {
        return Refusal::Invalid;
    }
    if (receive_.full()) {
        return Refusal::QueueFull;
    }
    alignas(8) u8 wqe[kLargestReceiveWqe] = {};
    u8* element = wqe;
    for (const Sge& sge : request.sges) {
        ReceiveSge::address.set(element, raw(sge.address));
        ReceiveSge::length.set(element, sge.bytes);
        ReceiveSge::key.set(element, raw(sge.key));
        element += kElementBytes;
    }
    const u64 elements = std::max<u64>(request.sges.size(), 1);
    ReceiveSge::sge_count.set(wqe, elements);
    receive_.push({wqe, elements * kElementBytes}, {.id = request.id, .kind = CompletionKind::Receive});
    return Refusal::None;
}

void QueuePair::ring_doorbell(u32 offset, u32 cid, u16 value) const {
    alignas(4) u8 doorbell[QueueDoorbell::kBytes] = {};
    QueueDoorbell::cid.set(doorbell, cid);
    QueueDoorbell::producer.set(doorbell, value);
    host_.platform.write_bar(offset, doorbell);
}

QueuePair::Harvest QueuePair::harvest(const u8* cqe, std::span<Completion> room) {
    const bool requester = Cqe::type.get(cqe) == raw(CqeType::Requester);
    const bool responder = Cqe::type.get(cqe) == raw(CqeType::Responder);
    HostRing& ring = requester ? send_ : receive_;
    const Status status = requester ? decode(kRequesterStatuses, Cqe::status.get(cqe))
                                    : decode(kResponderStatuses, Cqe::status.get(cqe));
    if (Cqe::type.get(cqe) == raw(CqeType::SharedResponder)) {
        room[0] = completion_of({.id = Cqe::shared_id.get(cqe), .kind = CompletionKind::Receive}, status);
        describe_receive(cqe, room[0]);
        return {.completions = 1};
    }
    const bool flush = status == Status::Flushed;
    const u32 requests = requester ? ring.distance_to(Cqe::send_consumer.get(cqe))
                         : flush   ? ring.distance_to(Cqe::receive_consumer.get(cqe))
                                   : 1;

    // libqedr trusts its device. A model under development has not earned that.
    if ((!requester && !responder) || requests > ring.outstanding() || (requests == 0 && !flush)) {
        const CompletionKind kind = requester ? CompletionKind::Send : CompletionKind::Receive;
        room[0] = completion_of({.id = kUnknownRequest, .kind = kind}, Status::General);
        return {.completions = 1};
    }
    const Harvest harvest = harvest_range(ring, requests, status, room);
    if (responder && !flush) {
        describe_receive(cqe, room[0]);
    }
    return harvest;
}

/// A flush holds for every request. Any other status is that of the last, and those before it succeeded.
QueuePair::Harvest QueuePair::harvest_range(HostRing& ring, u32 requests, Status status,
                                            std::span<Completion> room) {
    u32 count = 0;
    for (; requests > 0 && count < room.size(); --requests) {
        const Status own = requests == 1 || status == Status::Flushed ? status : Status::Success;
        const HostRing::Posted request = ring.pop();
        if (request.signalled || own != Status::Success) {
            room[count++] = completion_of(request, own);
        }
    }
    return {.completions = count, .consumed = requests == 0};
}

Completion QueuePair::completion_of(const HostRing::Posted& request, Status status) const {
    return {.id = request.id,
            .qp = qp_number(index_),
            .status = status,
            .kind = request.kind,
            .bytes = status == Status::Success ? request.bytes : 0,
            .vendor_code = request.kind == CompletionKind::Receive ? status_code(kResponderStatuses, status)
                                                                   : status_code(kRequesterStatuses, status)};
}

}  // namespace stormsim::qed
