// Send, receive and completion queues.

#include "models/hsi/everest/causes.h"
#include "models/hsi/everest/rings.h"
#include "models/microcode/everest/everest.h"

namespace stormsim::microcode::everest_rings {
namespace {

using everest::kSgeBytes;
using everest::kSlotBytes;
using everest::kWqeHeaderBytes;
using everest::SendOperation;
using everest::SendWqe;
using work_ring::finish_loading;

/// Returns their total length.
u64 decode_sges(const u8* wqe, u32 count, Sge* sges, Step& step) {
    using everest::WqeSge;
    u64 total = 0;
    const u8* sge = wqe + kWqeHeaderBytes;
    for (u32 index = 0; index < count; ++index, sge += kSgeBytes) {
        step.copied(2);
        sges[index] = {VirtualAddress{WqeSge::address.get(sge)}, WqeSge::length.get(sge),
                       Key{WqeSge::key.get(sge)}};
        total += sges[index].bytes;
    }
    return total;
}

Cause decode_payload(const u8* wqe, u32 body_bytes, SendRequest& request, Step& step) {
    request.bytes = SendWqe::length.get(wqe);
    request.remote_address = VirtualAddress{SendWqe::address.get(wqe)};
    request.remote_key = Key{SendWqe::key.get(wqe)};
    if (request.is_inline) {
        return request.bytes <= lesser(body_bytes, kMostIwarpInlineBytes) ? Cause::None : Cause::BadLength;
    }
    const u32 count = SendWqe::sge_count.get(wqe);
    if (count > lesser(kMostSges, body_bytes / kSgeBytes)) {
        return Cause::BadWqe;
    }
    request.sge_count = static_cast<u8>(count);
    const u64 total = decode_sges(wqe, count, request.sges, step);
    return total == request.bytes && total <= kMostMessageBytes ? Cause::None : Cause::BadLength;
}

Cause decode_key_order(const u8* wqe, Operation operation, SendRequest& request, Step& step) {
    using everest::KeyWqe;
    step.copied(sizeof(KeyOrder) / 8);
    request.operation = operation;
    request.key_order = {.address = VirtualAddress{SendWqe::address.get(wqe)},
                         .bytes = KeyWqe::length.get(wqe),
                         .page_list = HostAddress{KeyWqe::page_list.get(wqe)},
                         .key = Key{SendWqe::key.get(wqe)},
                         .region = Key{KeyWqe::region.get(wqe)},
                         .pages = KeyWqe::pages.get(wqe),
                         .first_offset = KeyWqe::first_offset.get(wqe),
                         .access = Access{KeyWqe::access.get(wqe)},
                         .page_log2 = KeyWqe::page_log2.get(wqe),
                         .zero_based = KeyWqe::zero_based.get(wqe) != 0};
    return Cause::None;
}

Cause decode(const u8* wqe, u32 body_bytes, SendRequest& request, Step& step) {
    const u8 opcode = SendWqe::opcode.get(wqe);
    request.signalled = SendWqe::signalled.get(wqe) != 0;
    request.fenced = SendWqe::read_fence.get(wqe) != 0;
    request.local_fenced = SendWqe::local_fence.get(wqe) != 0;
    request.bytes = 0;
    request.sge_count = 0;

    // Writes and Sends, which alone may be inline, have the numbers of the wire.
    const auto wire = static_cast<RdmapOpcode>(opcode & ~everest::kInlineOpcode);
    request.is_inline = raw(wire) != opcode;
    request.solicited = is_solicited(wire);
    request.invalidates = invalidates(wire);
    if (wire == RdmapOpcode::Write || is_send(wire)) {
        request.operation = is_send(wire) ? Operation::Send : Operation::Write;
        return decode_payload(wqe, body_bytes, request, step);
    }
    switch (SendOperation{opcode}) {
        case SendOperation::ReadInvalidate: request.invalidates = true; [[fallthrough]];
        case SendOperation::Read:
            request.operation = Operation::Read;
            return decode_payload(wqe, body_bytes, request, step);
        case SendOperation::Terminate:
            request.operation = Operation::Terminate;
            request.terminate_code = TerminateCode{SendWqe::terminate_code.get(wqe)};
            return Cause::None;
        case SendOperation::BindWindow: return decode_key_order(wqe, Operation::BindWindow, request, step);
        case SendOperation::FastRegister:
            return decode_key_order(wqe, Operation::FastRegister, request, step);
        case SendOperation::LocalInvalidate:
            return decode_key_order(wqe, Operation::LocalInvalidate, request, step);
        default: return Cause::BadWqe;
    }
}

Cause decode(const u8* wqe, u32 body_bytes, ReceiveRequest& request, Step& step) {
    const u32 count = everest::ReceiveWqe::sge_count.get(wqe);
    if (count > body_bytes / kSgeBytes) {
        return Cause::BadWqe;
    }
    request.bytes =
        static_cast<u32>(lesser<u64>(decode_sges(wqe, count, request.sges, step), kMostMessageBytes));
    return Cause::None;
}

/// A ring that the host will not let us read is the QP's failure, and not its request's.
template <class Format, u32 Capacity, class Request>
bool load_slots(WorkRing& ring, Prefetch<Capacity>& prefetch, u32 most_slots, Request& request, Step& step) {
    if (prefetch.failed) {
        return finish_loading(request, Cause::QpCatastrophic, step);
    }
    if (const u32 at_hand = work_ring::available(prefetch); at_hand > 0) {
        const u8* wqe = bytes_in(prefetch.words) + prefetch.offset;
        const u32 slots = Format::slots.get(wqe);
        if (slots == 0 || slots > lesser(most_slots, ring.bytes / kSlotBytes)) {
            return finish_loading(request, Cause::BadWqe, step);
        }
        ring.wqe_bytes = static_cast<u16>(slots * kSlotBytes);
        if (ring.wqe_bytes <= at_hand) {
            return finish_loading(request, decode(wqe, ring.wqe_bytes - kWqeHeaderBytes, request, step),
                                  step);
        }
    }
    work_ring::fetch(ring, prefetch, kSlotBytes, step);
    return false;
}

everest::Code code_of(const Completion& completion) {
    if (completion.status == Status::Flushed) {
        return everest::Code::NoEvent;
    }
    if (completion.cause == Cause::None || completion.cause == Cause::QpCatastrophic) {
        return everest::Code::RequestCatastrophic;
    }
    return everest::verdict_on(completion.cause).code;
}

}  // namespace

bool is_valid_ring(HostAddress base, u32 bytes) {
    return raw(base) % kSgeBytes == 0 && bytes % kSlotBytes == 0 && bytes > 0;
}

bool load(WorkRing& ring, SendPrefetch& prefetch, SendRequest& request, Step& step) {
    return load_slots<SendWqe>(ring, prefetch, everest::kMostSendSlots, request, step);
}

bool load(WorkRing& ring, ReceivePrefetch& prefetch, ReceiveRequest& request, Step& step) {
    constexpr u32 kBigSlots = everest::slots_for_body(everest::kBigReceiveSges * kSgeBytes);
    return load_slots<everest::ReceiveWqe>(ring, prefetch, kBigSlots, request, step);
}

void copy_inline(const SendPrefetch& prefetch, u32 bytes, u64* payload, Step& step) {
    const u32 words = divide_up<u32>(bytes, 8);
    copy_words(payload, prefetch.words + (prefetch.offset + kWqeHeaderBytes) / 8, words, step);
    if (bytes % 8 != 0) {
        payload[words - 1] &= (u64{1} << (8 * (bytes % 8))) - 1;
    }
}

void write_cqe(const CstormCq& cq, const Completion& completion, Step& step) {
    using everest::Cqe;
    using everest::QueueType;
    auto& write = step.start<WriteHost>();
    write = {.address = cq.ring + u64{cq.slot} * Cqe::kBytes, .bytes = Cqe::kBytes};
    u8* const cqe = bytes_in(write.words);
    Cqe::consumer.set(cqe, completion.finished);
    Cqe::type.set(cqe, everest::kNonAggregatedCqe);
    Cqe::toggle.set(cqe, cq.odd_pass ? 0 : 1);
    Cqe::qp_handle.set(cqe, completion.qp_handle);
    if (completion.status != Status::Success) {
        step.took(Branch::Refused);
        Cqe::status.set(cqe, raw(code_of(completion)));
    }
    if (!completion.is_receive) {
        Cqe::queue.set(cqe, raw(QueueType::Send));
        return;
    }
    step.took(Branch::Receive);
    Cqe::queue.set(cqe, raw(completion.srq == SrqNumber::None ? QueueType::Receive : QueueType::Shared));
    Cqe::invalidated.set(cqe, completion.invalidated);
    Cqe::solicited.set(cqe, completion.solicited);
    Cqe::length.set(cqe, completion.bytes);
    Cqe::shared_id.set(cqe, completion.shared_id);
    Cqe::srq.set(cqe, raw(completion.srq));
    Cqe::key.set(cqe, raw(completion.key));
}

}  // namespace stormsim::microcode::everest_rings
