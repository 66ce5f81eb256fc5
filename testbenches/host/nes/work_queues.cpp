#include <algorithm>
#include <numeric>
#include <utility>

#include "models/hsi/nes/bar.h"
#include "models/hsi/nes/context.h"
#include "testbenches/host/nes/queues.h"

namespace stormsim::nes {
namespace {

std::optional<Opcode> opcode_of(const SendRequest& request) {
    using enum Opcode;
    if (request.immediate) {
        return std::nullopt;
    }
    if (request.opcode == SendOpcode::Send) {
        return request.solicited ? (request.invalidate ? SendSolicitedInvalidate : SendSolicited)
                                 : (request.invalidate ? SendInvalidate : Send);
    }
    if (request.opcode == SendOpcode::Read) {
        return request.invalidate ? ReadInvalidate : Read;
    }
    const auto only_if = [&](bool sound, Opcode opcode) {
        return sound && !request.invalidate ? std::optional(opcode) : std::nullopt;
    };
    switch (request.opcode) {
        case SendOpcode::Write: return only_if(true, Write);
        case SendOpcode::BindWindow: return only_if(request.change != nullptr, Bind);
        case SendOpcode::FastRegister: return only_if(request.change != nullptr, FastRegister);
        default: return only_if(request.opcode == SendOpcode::LocalInvalidate, LocalInvalidate);
    }
}

u64 length_of(std::span<const Sge> sges) {
    return std::transform_reduce(sges.begin(), sges.end(), u64{0}, std::plus{},
                                 [](const Sge& sge) { return u64{sge.bytes}; });
}

void write_fragments(std::span<const Sge> sges, u8* fragment) {
    for (const Sge& sge : sges) {
        WqeFragment::address.set(fragment, raw(sge.address));
        WqeFragment::length.set(fragment, sge.bytes);
        WqeFragment::key.set(fragment, raw(sge.key));
        fragment += WqeFragment::kBytes;
    }
}

}  // namespace

NesQueues::NesQueues(const DeviceSurroundings& host, u32 index, const QpAttributes& attributes,
                     const QpSettings& settings)
    : host_(host),
      index_(index),
      handle_(settings.handle),
      send_{{host.memory, settings.send_ring, settings.send_ring_bytes, attributes.send_depth + 1},
            settings.send_ring_bytes / kWqeBytes,
            attributes.send_depth},
      receive_{{host.memory, settings.receive_ring, settings.receive_ring_bytes, attributes.receive_depth},
               settings.receive_ring_bytes / kWqeBytes,
               attributes.receive_depth},
      signal_all_(attributes.signal_all) {}

template <class Request>
PostResult NesQueues::post(std::span<const Request> requests, bool sends) {
    PostResult result;
    while (result.posted < requests.size() && result.ok()) {
        result.refusal = write(requests[result.posted]);
        result.posted += result.ok() ? 1 : 0;
    }
    ring_doorbell(sends, result.posted);
    return result;
}

void NesQueues::ring_doorbell(bool sends, u32 count) const {
    using bar::QueueDoorbell;
    while (count > 0) {
        const u32 now = lesser<u32>(count, QueueDoorbell::count.kMask);
        alignas(4) u8 doorbell[QueueDoorbell::kBytes] = {};
        QueueDoorbell::qp.set(doorbell, index_);
        QueueDoorbell::send.set(doorbell, sends);
        QueueDoorbell::count.set(doorbell, now);
        host_.platform.write_bar(bar::kQueueDoorbell, doorbell);
        count -= now;
    }
}

PostResult NesQueues::post_send(std::span<const SendRequest> requests) { return post(requests, true); }
PostResult NesQueues::post_recv(std::span<const ReceiveRequest> requests) { return post(requests, false); }

void NesQueues::post_first(const FirstRequest& request) {
    // Some NICs refuse key zero even in an empty message.
    constexpr Key kSomeKey{1};
    streams_first_ = request.streamed.bytes > 0;
    if (!streams_first_ && request.rtr == Rtr::None) {
        return;
    }
    alignas(8) u8 wqe[kWqeBytes] = {};
    const Sge fragment = streams_first_ ? request.streamed : Sge{.key = kSomeKey};
    SendWqe::opcode.set(wqe, raw(request.rtr == Rtr::Read ? Opcode::Read : Opcode::Write));
    SendWqe::streaming.set(wqe, streams_first_);
    SendWqe::awaits_fpdu.set(wqe, streams_first_);
    SendWqe::remote_key.set(wqe, raw(kSomeKey));
    Wqe::total.set(wqe, fragment.bytes);
    write_fragments({&fragment, 1}, wqe + SendWqe::kSendFragments);
    push(send_, wqe, {.signalled = false});
    holds_first_ = owes_doorbell_ = true;
}

void NesQueues::ring_for_first() { ring_doorbell(true, std::exchange(owes_doorbell_, false) ? 1 : 0); }

void NesQueues::push(Queue& queue, u8* wqe, const HostRing::Posted& request) const {
    Wqe::index.set(wqe, queue.ring.producer() % queue.entries);
    Wqe::owner.set(wqe, handle_);
    Wqe::id.set(wqe, request.id);
    queue.ring.push({wqe, kWqeBytes}, request);
}

Refusal NesQueues::write(const SendRequest& request) {
    const bool moves_data = request.opcode <= SendOpcode::Send;
    const bool reads = request.opcode == SendOpcode::Read;
    const std::span<const Sge> sges = moves_data ? request.sges : std::span<const Sge>{};
    const u64 bytes = length_of(sges);
    const bool is_inline = moves_data && request.inline_data && !reads;
    const std::optional<Opcode> opcode = opcode_of(request);
    if (!opcode || bytes > (is_inline ? kMostInline : ~u32{0}) || sges.size() > (reads ? 1 : kFragments)) {
        return Refusal::Invalid;
    }
    if (send_.ring.outstanding() - (holds_first_ ? 1 : 0) == send_.depth) {
        return Refusal::QueueFull;
    }

    alignas(8) u8 wqe[kWqeBytes] = {};
    const bool signalled = request.signalled || signal_all_;
    SendWqe::opcode.set(wqe, raw(*opcode));
    SendWqe::is_inline.set(wqe, is_inline);
    SendWqe::read_fence.set(wqe, request.fence);
    SendWqe::local_fence.set(wqe, request.local_fence);
    SendWqe::signalled.set(wqe, signalled);
    Wqe::total.set(wqe, reads ? 0 : bytes);
    if (request.opcode == SendOpcode::Send) {
        SendWqe::invalidated_key.set(wqe, request.invalidate ? raw(request.remote_key) : 0);
    } else if (moves_data) {
        SendWqe::remote_address.set(wqe, raw(request.remote_address));
        SendWqe::remote_length.set(wqe, bytes);
        SendWqe::remote_key.set(wqe, raw(request.remote_key));
    } else if (!write_key_change(request, wqe)) {
        return Refusal::Invalid;
    }
    if (is_inline) {
        u8* next = wqe + SendWqe::kInlineData;
        for (const Sge& sge : sges) {
            host_.application.read(sge.address, {std::exchange(next, next + sge.bytes), sge.bytes});
        }
    } else {
        write_fragments(sges, wqe + SendWqe::kSendFragments);
    }
    push(send_, wqe, {request.id, static_cast<u32>(bytes), completion_kind(request.opcode), signalled});
    return Refusal::None;
}

/// False if the WQE cannot express it.
bool NesQueues::write_key_change(const SendRequest& request, u8* wqe) const {
    if (request.opcode == SendOpcode::LocalInvalidate) {
        KeyWqe::region.set(wqe, raw(request.key));
        return true;
    }
    const KeyChange& change = *request.change;
    KeyWqe::key.set(wqe, raw(request.key));
    KeyWqe::address.set(wqe, raw(change.address));
    KeyWqe::length.set(wqe, change.bytes);
    KeyWqe::zero_based.set(wqe, change.zero_based);
    KeyWqe::local_write.set(wqe, allows(change.access, Access::LocalWrite));
    KeyWqe::remote_read.set(wqe, allows(change.access, Access::RemoteRead));
    KeyWqe::remote_write.set(wqe, allows(change.access, Access::RemoteWrite));
    KeyWqe::may_bind.set(wqe, allows(change.access, Access::Bind));
    if (request.opcode == SendOpcode::BindWindow) {
        KeyWqe::region.set(wqe, raw(change.region));
        return true;
    }
    const bool large = change.page_log2 == KeyWqe::kLargePageLog2;
    const u64 address = change.zero_based ? change.first_offset : raw(change.address);
    if ((!large && change.page_log2 != KeyWqe::kSmallPageLog2) ||
        address % (u64{1} << change.page_log2) != change.first_offset) {
        return false;
    }
    KeyWqe::local_read.set(wqe, 1);
    KeyWqe::large_pages.set(wqe, large);
    KeyWqe::address.set(wqe, address);
    KeyWqe::page_list.set(wqe, raw(host_.directory.store_page_list(qp_number(index_), change.pages)));
    KeyWqe::page_list_bytes.set(wqe, change.pages.size_bytes());
    return true;
}

Refusal NesQueues::write(const ReceiveRequest& request) {
    const u64 bytes = length_of(request.sges);
    if (request.sges.size() > kFragments || bytes > ~u32{0}) {
        return Refusal::Invalid;
    }
    if (receive_.ring.full()) {
        return Refusal::QueueFull;
    }
    alignas(8) u8 wqe[kWqeBytes] = {};
    Wqe::total.set(wqe, bytes);
    write_fragments(request.sges, wqe + Wqe::kReceiveFragments);
    push(receive_, wqe, {.id = request.id, .kind = CompletionKind::Receive});
    return Refusal::None;
}

}  // namespace stormsim::nes
