#include "testbenches/host/qed/queue_pair.h"

#include <algorithm>
#include <limits>

#include "models/hsi/qed/bar.h"

namespace stormsim::qed {
namespace {

std::optional<RequestType> request_type(SendOpcode opcode) {
    switch (opcode) {
        case SendOpcode::Write: return RequestType::Write;
        case SendOpcode::Read: return RequestType::Read;
        case SendOpcode::Send: return RequestType::Send;
        default: return std::nullopt;
    }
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

}  // namespace

QueuePair::QueuePair(Platform& platform, const AddressSpace& application, u32 index, WorkRing send,
                     WorkRing receive, bool signal_all)
    : platform_(platform),
      application_(application),
      index_(index),
      send_(std::move(send)),
      receive_(std::move(receive)),
      signal_all_(signal_all) {}

PostResult QueuePair::post_send(std::span<const SendRequest> requests) {
    if (!takes_sends_) {
        return {.refusal = Refusal::WrongState};
    }
    PostResult result;
    for (const SendRequest& request : requests) {
        result.refusal = write_send(request);
        if (!result.ok()) {
            break;
        }
        ++result.posted;
    }
    if (result.posted > 0) {
        ring_doorbell(bar::kSendDoorbell, send_cid(index_), send_);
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
        ring_doorbell(bar::kReceiveDoorbell, receive_cid(index_), receive_);
    }
    return result;
}

Refusal QueuePair::write_send(const SendRequest& request) {
    const std::optional<RequestType> type = request_type(request.opcode);
    const u64 bytes = total_bytes(request.sges);
    const u64 most_bytes = request.inline_data ? kMostInlineBytes : std::numeric_limits<u32>::max();
    if (!type || request.sges.size() > kMostPostedSges || bytes > most_bytes) {
        return Refusal::Invalid;
    }
    if (send_.full()) {
        return Refusal::QueueFull;
    }

    alignas(8) u8 wqe[kLargestSendWqe] = {};
    u8* const body = wqe + kSendHeaderElements * kElementBytes;
    const bool is_inline = request.inline_data && type != RequestType::Read;
    const bool signalled = request.signalled || signal_all_;
    const u32 elements = kSendHeaderElements + (is_inline ? write_inline_data(request.sges, body)
                                                          : write_send_sges(request.sges, body));
    if (!send_.admits(elements)) {
        return Refusal::Invalid;
    }
    SendWqe::length.set(wqe, bytes);
    SendWqe::type.set(wqe, raw(*type));
    SendWqe::signalled.set(wqe, signalled);
    SendWqe::read_fence.set(wqe, request.fence);
    SendWqe::solicited.set(wqe, request.solicited);
    SendWqe::inline_data.set(wqe, is_inline && bytes > 0);
    SendWqe::elements.set(wqe, elements);
    SendWqe::previous_elements.set(wqe, previous_elements_);
    if (type != RequestType::Send) {
        SendWqe::remote_address.set(wqe, raw(request.remote_address));
        SendWqe::remote_key.set(wqe, raw(request.remote_key));
    }
    previous_elements_ = static_cast<u8>(elements);
    send_.push({wqe, elements * kElementBytes},
               {request.id, static_cast<u32>(bytes), CompletionKind{raw(request.opcode)}, signalled});
    return Refusal::None;
}

u32 QueuePair::write_inline_data(std::span<const Sge> sges, u8* elements) const {
    constexpr u32 kGroupBytes = 8;
    u32 bytes = 0;
    for (const Sge& sge : sges) {
        application_.read(sge.address, {elements + bytes, sge.bytes});
        bytes += sge.bytes;
    }
    for (u32 group = 0; group < bytes; group += kGroupBytes) {
        std::reverse(elements + group, elements + group + kGroupBytes);
    }
    return divide_up(bytes, kElementBytes);
}

Refusal QueuePair::write_receive(const ReceiveRequest& request) {
    if (request.sges.size() > kMostSges || !receive_.admits(static_cast<u32>(request.sges.size()))) {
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

void QueuePair::ring_doorbell(u32 offset, u32 cid, const WorkRing& ring) {
    alignas(4) u8 doorbell[QueueDoorbell::kBytes] = {};
    QueueDoorbell::cid.set(doorbell, cid);
    QueueDoorbell::producer.set(doorbell, ring.producer());
    platform_.write_bar(offset, doorbell);
}

QueuePair::Harvest QueuePair::harvest(const u8* cqe, std::span<Completion> room) {
    const bool requester = Cqe::type.get(cqe) == raw(CqeType::Requester);
    const bool responder = Cqe::type.get(cqe) == raw(CqeType::Responder);
    WorkRing& ring = requester ? send_ : receive_;
    const Status status = requester ? decode(kRequesterStatuses, Cqe::status.get(cqe))
                                    : decode(kResponderStatuses, Cqe::status.get(cqe));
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
    if (responder && status == Status::Success) {
        room[0].bytes = Cqe::length.get(cqe);
    }
    return harvest;
}

/// A flush holds for every request. Any other status is that of the last, and those before it succeeded.
QueuePair::Harvest QueuePair::harvest_range(WorkRing& ring, u32 requests, Status status,
                                            std::span<Completion> room) {
    u32 count = 0;
    for (; requests > 0 && count < room.size(); --requests) {
        const Status own = requests == 1 || status == Status::Flushed ? status : Status::Success;
        const WorkRing::Posted request = ring.pop();
        if (request.signalled || own != Status::Success) {
            room[count++] = completion_of(request, own);
        }
    }
    return {.completions = count, .consumed = requests == 0};
}

Completion QueuePair::completion_of(const WorkRing::Posted& request, Status status) const {
    return {.id = request.id,
            .qp = qp_number(index_),
            .status = status,
            .kind = request.kind,
            .bytes = status == Status::Success ? request.bytes : 0};
}

}  // namespace stormsim::qed
