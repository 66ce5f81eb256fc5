#include "models/microcode/qed/work_rings.h"

#include "models/hsi/qed/rings.h"

namespace stormsim::microcode::qed_rings {
namespace {

using qed::kElementBytes;
using qed::ReceiveSge;
using qed::SendSge;
using qed::SendWqe;

constexpr u32 kSendHeaderBytes = qed::kSendHeaderElements * kElementBytes;

/// Reads the WQEs that are posted. Doorbells count requests and not bytes, so their size is a guess.
template <u32 Capacity>
void fetch(const WorkRing& ring, Prefetch<Capacity>& prefetch, u32 least_bytes, Step& step) {
    const u32 each = ring.wqe_bytes > least_bytes ? ring.wqe_bytes : least_bytes;
    const u32 bytes = lesser(posted(ring) * each, lesser(ring.bytes, Capacity));
    const u32 before_end = lesser(bytes, ring.bytes - ring.position);
    prefetch.requests = static_cast<u16>(posted(ring));
    step.send(ReadHost{ring.base + ring.position, ring.base, before_end, bytes - before_end});
}

/// How much of the current WQE is at hand.
template <u32 Capacity>
u32 available(const Prefetch<Capacity>& prefetch) {
    return prefetch.requests == 0 ? 0 : u32{prefetch.bytes} - prefetch.offset;
}

u32 swap_bytes(u32 word) {
#ifdef __riscv_zbb
    asm("rev8 %0, %0" : "+r"(word));  // The builtin would call into libgcc
    return word;
#else
    return __builtin_bswap32(word);
#endif
}

Cause decode_sges(const u8* wqe, u32 count, SendRequest& request, Step& step) {
    if (count > kMostSges) {
        return Cause::BadWqe;
    }
    request.sge_count = static_cast<u8>(count);
    u64 total = 0;
    const u8* element = wqe + kSendHeaderBytes;
    for (u32 index = 0; index < count; ++index, element += kElementBytes) {
        step.copied(2);
        request.sges[index] = {VirtualAddress{SendSge::address.get(element)}, SendSge::length.get(element),
                               Key{SendSge::key.get(element)}};
        total += request.sges[index].bytes;
    }
    return total == request.bytes && total <= kMostMessageBytes ? Cause::None : Cause::BadLength;
}

Cause decode(const u8* wqe, u32 wqe_bytes, SendRequest& request, Step& step) {
    switch (qed::RequestType{SendWqe::type.get(wqe)}) {
        case qed::RequestType::Send: request.operation = Operation::Send; break;
        case qed::RequestType::Write: request.operation = Operation::Write; break;
        case qed::RequestType::Read: request.operation = Operation::Read; break;
        default: return Cause::BadWqe;
    }
    request.bytes = SendWqe::length.get(wqe);
    request.remote_address = VirtualAddress{SendWqe::remote_address.get(wqe)};
    request.remote_key = Key{SendWqe::remote_key.get(wqe)};
    request.signalled = SendWqe::signalled.get(wqe) != 0;
    request.fenced = SendWqe::read_fence.get(wqe) != 0;
    request.solicited = SendWqe::solicited.get(wqe) != 0;
    request.is_inline = SendWqe::inline_data.get(wqe) != 0;
    const u32 body_bytes = wqe_bytes - kSendHeaderBytes;
    if (!request.is_inline) {
        return decode_sges(wqe, body_bytes / kElementBytes, request, step);
    }
    if (request.operation == Operation::Read) {
        return Cause::BadWqe;
    }
    return request.bytes <= body_bytes ? Cause::None : Cause::BadLength;
}

void decode(const u8* wqe, u32 count, ReceiveRequest& request, Step& step) {
    u64 total = 0;
    for (u32 index = 0; index < count; ++index, wqe += kElementBytes) {
        step.copied(2);
        request.sges[index] = {VirtualAddress{ReceiveSge::address.get(wqe)}, ReceiveSge::length.get(wqe),
                               Key{ReceiveSge::key.get(wqe)}};
        total += request.sges[index].bytes;
    }
    request.bytes = static_cast<u32>(lesser<u64>(total, kMostMessageBytes));
}

template <class Request>
bool finish_loading(Request& request, Cause cause, Step& step) {
    step.took(Branch::Decoded);
    request.cause = cause;
    request.fault = status_of(cause);
    request.loaded = true;
    return true;
}

}  // namespace

bool is_valid_ring(HostAddress base, u32 bytes) {
    return raw(base) % kElementBytes == 0 && bytes % kElementBytes == 0 && bytes > 0;
}

bool load(WorkRing& ring, SendPrefetch& prefetch, SendRequest& request, Step& step) {
    if (prefetch.failed) {
        return finish_loading(request, Cause::BadWqe, step);
    }
    if (const u32 at_hand = available(prefetch); at_hand > 0) {
        const u8* wqe = bytes_in(prefetch.words) + prefetch.offset;
        const u32 elements = SendWqe::elements.get(wqe);
        if (elements < qed::kSendHeaderElements ||
            elements > lesser(qed::kMostSendElements, ring.bytes / kElementBytes)) {
            return finish_loading(request, Cause::BadWqe, step);
        }
        ring.wqe_bytes = static_cast<u16>(elements * kElementBytes);
        if (ring.wqe_bytes <= at_hand) {
            return finish_loading(request, decode(wqe, ring.wqe_bytes, request, step), step);
        }
    }
    fetch(ring, prefetch, kSendHeaderBytes + kElementBytes, step);
    return false;
}

bool load(WorkRing& ring, ReceivePrefetch& prefetch, ReceiveRequest& request, Step& step) {
    if (prefetch.failed) {
        return finish_loading(request, Cause::BadWqe, step);
    }
    if (const u32 at_hand = available(prefetch); at_hand > 0) {
        const u8* wqe = bytes_in(prefetch.words) + prefetch.offset;
        const u32 count = ReceiveSge::sge_count.get(wqe);
        if (count == 0 || count > lesser(kMostSges, ring.bytes / kElementBytes)) {
            return finish_loading(request, Cause::BadWqe, step);
        }
        ring.wqe_bytes = static_cast<u16>(count * kElementBytes);
        if (ring.wqe_bytes <= at_hand) {
            decode(wqe, count, request, step);
            return finish_loading(request, Cause::None, step);
        }
    }
    fetch(ring, prefetch, kElementBytes, step);
    return false;
}

void copy_inline(const WorkRing& /*ring*/, const SendPrefetch& prefetch, u32 bytes, u64* payload,
                 Step& step) {
    const u64* stored = prefetch.words + (prefetch.offset + kSendHeaderBytes) / 8;
    const u32 words = divide_up<u32>(bytes, 8);
    step.copied(words);
    for (u32 word = 0; word < words; ++word) {
        payload[word] = (u64{swap_bytes(static_cast<u32>(stored[word]))} << 32U) |
                        swap_bytes(static_cast<u32>(stored[word] >> 32U));
    }
    if (bytes % 8 != 0) {
        payload[words - 1] &= (u64{1} << (8 * (bytes % 8))) - 1;
    }
}

}  // namespace stormsim::microcode::qed_rings
