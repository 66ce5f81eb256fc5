// Send, receive and completion queues.

#include "models/microcode/nes/nes.h"

namespace stormsim::microcode::nes_rings {
namespace {

using nes::kWqeBytes;
using nes::Opcode;

/// Added to the opcode that goes round to the CQE. It tells that the completion's position is known.
constexpr u8 kNamesItsWqe = 0x40;

/// Takes fragments until they hold `total` bytes. False if they never do exactly.
bool decode_fragments(const u8* fragment, u32 total, Sge* sges, u8& count, Step& step) {
    using nes::WqeFragment;
    u64 sum = 0;
    for (count = 0; count < nes::kFragments && sum < total; ++count, fragment += WqeFragment::kBytes) {
        step.copied(2);
        sges[count] = {VirtualAddress{WqeFragment::address.get(fragment)}, WqeFragment::length.get(fragment),
                       Key{WqeFragment::key.get(fragment)}};
        sum += sges[count].bytes;
    }
    return sum == total;
}

Cause decode_message(const u8* wqe, Operation operation, SendRequest& request, Step& step) {
    using nes::SendWqe;
    request.operation = operation;
    request.bytes = nes::Wqe::total.get(wqe);
    request.remote_address = VirtualAddress{SendWqe::remote_address.get(wqe)};
    request.remote_key =
        Key{operation == Operation::Send ? SendWqe::invalidated_key.get(wqe) : SendWqe::remote_key.get(wqe)};
    request.is_inline = SendWqe::is_inline.get(wqe) != 0;
    if (request.is_inline) {
        return request.bytes <= nes::kMostInline ? Cause::None : Cause::BadLength;
    }
    const bool adds_up =
        decode_fragments(wqe + SendWqe::kSendFragments, request.bytes, request.sges, request.sge_count, step);
    return adds_up && request.bytes <= kMostMessageBytes ? Cause::None : Cause::BadLength;
}

Cause decode_read(const u8* wqe, SendRequest& request) {
    using nes::SendWqe;
    const u8* const sink = wqe + SendWqe::kSendFragments;
    request.operation = Operation::Read;
    request.bytes = SendWqe::remote_length.get(wqe);
    request.remote_address = VirtualAddress{SendWqe::remote_address.get(wqe)};
    request.remote_key = Key{SendWqe::remote_key.get(wqe)};
    request.sges[0] = {VirtualAddress{nes::WqeFragment::address.get(sink)}, request.bytes,
                       Key{nes::WqeFragment::key.get(sink)}};
    request.sge_count = 1;
    return request.bytes <= kMostMessageBytes ? Cause::None : Cause::BadLength;
}

Cause decode_key_change(const u8* wqe, Operation operation, SendRequest& request, Step& step) {
    using nes::KeyWqe;
    step.copied(sizeof(KeyOrder) / 8);
    const auto right = [](u32 bit, Access access) { return bit != 0 ? access : Access::None; };
    const u8 page_log2 = KeyWqe::large_pages.get(wqe) != 0 ? KeyWqe::kLargePageLog2 : KeyWqe::kSmallPageLog2;
    const u64 address = KeyWqe::address.get(wqe);
    const Key region{KeyWqe::region.get(wqe)};
    request.operation = operation;
    request.key_order = {.address = VirtualAddress{address},
                         .bytes = KeyWqe::length.get(wqe),
                         .page_list = HostAddress{KeyWqe::page_list.get(wqe)},
                         .key = operation == Operation::LocalInvalidate ? region : Key{KeyWqe::key.get(wqe)},
                         .region = region,
                         .pages = KeyWqe::page_list_bytes.get(wqe) / static_cast<u32>(sizeof(HostAddress)),
                         .first_offset = static_cast<u32>(address) & ((1U << page_log2) - 1),
                         .access = right(KeyWqe::local_write.get(wqe), Access::LocalWrite) |
                                   right(KeyWqe::remote_read.get(wqe), Access::RemoteRead) |
                                   right(KeyWqe::remote_write.get(wqe), Access::RemoteWrite) |
                                   right(KeyWqe::may_bind.get(wqe), Access::Bind),
                         .page_log2 = page_log2,
                         .zero_based = KeyWqe::zero_based.get(wqe) != 0};
    return Cause::None;
}

Cause decode_wqe(const u8* wqe, SendRequest& request, Step& step) {
    using nes::SendWqe;
    using enum Opcode;
    const bool streams = SendWqe::streaming.get(wqe) != 0;
    const Opcode opcode = streams ? Send : Opcode{static_cast<u8>(SendWqe::opcode.get(wqe))};
    request.opcode = raw(opcode) | kNamesItsWqe;
    request.mode = (streams ? RequestMode::Streaming : RequestMode::Plain) |
                   (SendWqe::awaits_fpdu.get(wqe) != 0 ? RequestMode::AwaitsFpdu : RequestMode::Plain);
    request.signalled = SendWqe::signalled.get(wqe) != 0;
    request.fenced = SendWqe::read_fence.get(wqe) != 0;
    request.local_fenced = SendWqe::local_fence.get(wqe) != 0;
    request.solicited = opcode == SendSolicited || opcode == SendSolicitedInvalidate;
    request.invalidates =
        opcode == SendInvalidate || opcode == SendSolicitedInvalidate || opcode == ReadInvalidate;
    request.is_inline = false;
    request.bytes = 0;
    request.sge_count = 0;
    switch (opcode) {
        case Write: return decode_message(wqe, Operation::Write, request, step);
        case Read:
        case ReadInvalidate: return decode_read(wqe, request);
        case Send:
        case SendInvalidate:
        case SendSolicited:
        case SendSolicitedInvalidate: return decode_message(wqe, Operation::Send, request, step);
        case Bind: return decode_key_change(wqe, Operation::BindWindow, request, step);
        case FastRegister: return decode_key_change(wqe, Operation::FastRegister, request, step);
        case LocalInvalidate: return decode_key_change(wqe, Operation::LocalInvalidate, request, step);
        case Nop: request.operation = Operation::Nop; return Cause::None;
        default: return Cause::BadWqe;
    }
}

Cause decode_wqe(const u8* wqe, ReceiveRequest& request, Step& step) {
    const u32 total = nes::Wqe::total.get(wqe);
    u8 count = 0;
    request.bytes = lesser(total, kMostMessageBytes);
    return decode_fragments(wqe + nes::Wqe::kReceiveFragments, total, request.sges, count, step)
               ? Cause::None
               : Cause::BadWqe;
}

/// A ring that cannot be read, or whose doorbells count more than it holds, is the QP's failure.
template <u32 Capacity, class Request>
bool load_wqe(WorkRing& ring, Prefetch<Capacity>& prefetch, Request& request, Step& step) {
    const u32 posted_bytes = work_ring::posted(ring) * kWqeBytes;
    if (prefetch.failed || posted_bytes > ring.bytes) {
        return work_ring::finish_loading(request, Cause::QpCatastrophic, step);
    }
    if (work_ring::available(prefetch) >= kWqeBytes) {
        const u8* const wqe = bytes_in(prefetch.words) + prefetch.offset;
        return work_ring::finish_loading(request, decode_wqe(wqe, request, step), step);
    }
    const u32 bytes = lesser(posted_bytes, Capacity / kWqeBytes * kWqeBytes);
    const u32 before_end = lesser(bytes, ring.bytes - ring.position);
    prefetch.requests = static_cast<u16>(bytes / kWqeBytes);
    step.send(ReadHost{ring.base + ring.position, ring.base, before_end, bytes - before_end});
    return false;
}

}  // namespace

STORMSIM_SHARED_WORK bool load(WorkRing& ring, SendPrefetch& prefetch, SendRequest& request, Step& step) {
    return load_wqe(ring, prefetch, request, step);
}

STORMSIM_SHARED_WORK bool load(WorkRing& ring, ReceivePrefetch& prefetch, ReceiveRequest& request,
                               Step& step) {
    return load_wqe(ring, prefetch, request, step);
}

STORMSIM_SHARED_WORK void copy_inline(const SendPrefetch& prefetch, u32 bytes, u64* payload, Step& step) {
    const u32 words = divide_up<u32>(bytes, 8);
    copy_words(payload, prefetch.words + (prefetch.offset + nes::SendWqe::kInlineData) / 8, words, step);
    if (bytes % 8 != 0) {
        payload[words - 1] &= (u64{1} << (8 * (bytes % 8))) - 1;
    }
}

/// After an error the chip knows only how many requests have finished, and not the size of their queue.
STORMSIM_SHARED_WORK void write_cqe(const CstormCq& cq, const Completion& completion, Step& step) {
    using nes::Cqe;
    auto& write = step.start<WriteHost>();
    write = {.address = cq.ring + u64{cq.slot} * Cqe::kBytes, .bytes = Cqe::kBytes};
    u8* const cqe = bytes_in(write.words);
    const bool succeeded = completion.status == Status::Success;
    const bool has_position = succeeded && (completion.is_receive || (completion.opcode & kNamesItsWqe) != 0);
    Cqe::index.set(
        cqe, has_position ? completion.position / (kWqeBytes / kPositionUnit) : completion.finished - 1);
    Cqe::owner.set(cqe, completion.qp_handle);
    Cqe::qp.set(cqe, completion.qp.index);
    Cqe::opcode.set(cqe, completion.opcode);
    Cqe::send_queue.set(cqe, !completion.is_receive);
    Cqe::valid.set(cqe, 1);
    if (!succeeded) {
        step.took(Branch::Refused);
        const bool flushed = completion.status == Status::Flushed;
        Cqe::error.set(cqe, 1);
        Cqe::major.set(cqe, flushed ? nes::kFlushCode : nes::kVerbsStatus);
        Cqe::minor.set(cqe, flushed ? nes::kFlushCode : nes::kVerbsStatuses[raw(completion.status)]);
    } else if (completion.is_receive) {
        step.took(Branch::Receive);
        Cqe::length.set(cqe, completion.bytes);
        Cqe::solicited.set(cqe, completion.solicited);
        Cqe::invalidated.set(cqe, completion.invalidated);
        Cqe::key.set(cqe, raw(completion.key));
    }
}

}  // namespace stormsim::microcode::nes_rings
