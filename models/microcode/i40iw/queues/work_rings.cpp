#include "models/microcode/i40iw/queues/work_rings.h"

#include "models/hsi/i40iw/control.h"

namespace stormsim::microcode::i40iw_queues {
namespace {

using i40iw::kQuantumBytes;
using i40iw::kWqeLineBytes;
using i40iw::StagWqe;
using i40iw::WorkOpcode;
using i40iw::Wqe;
using i40iw::WqeFragment;

/// Assumed. It is whole lines, so that no WQE is cut.
constexpr u32 kSendFetchBytes = 4 * kWqeLineBytes;

/// Returns their total length.
u64 decode_fragments(const u8* wqe, u32 count, Sge* sges, Step& step) {
    u64 total = 0;
    for (u32 index = 0; index < count; ++index) {
        step.copied(2);
        const u8* const fragment = wqe + i40iw::offset_in_wqe(index * WqeFragment::kBytes);
        sges[index] = {VirtualAddress{WqeFragment::address.get(fragment)}, WqeFragment::length.get(fragment),
                       Key{WqeFragment::key.get(fragment)}};
        total += sges[index].bytes;
    }
    return total;
}

Cause decode_registration(const u8* wqe, KeyOrder& order) {
    order.key = Key{StagWqe::region_key.get(wqe)};
    order.bytes = StagWqe::region_bytes.get(wqe);
    order.page_list = HostAddress{StagWqe::page_list_frame.get(wqe) << i40iw::kPageListFrameLog2};
    order.first_page = (StagWqe::first_entry_high.get(wqe) << 16U) | StagWqe::first_entry_low.get(wqe);
    const u32 page_size = StagWqe::page_size.get(wqe);
    if (page_size >= sizeof i40iw::kWqePageLog2) {
        return Cause::BadPageSize;
    }
    order.page_log2 = i40iw::kWqePageLog2[page_size];
    order.first_offset = static_cast<u32>(raw(order.address)) & ((1U << order.page_log2) - 1);
    if (order.zero_based && raw(order.address) != order.first_offset) {
        return Cause::BadFirstOffset;
    }
    const bool copies = StagWqe::copies_page_list.get(wqe) != 0;
    switch (static_cast<i40iw::cqp::ListSize>(StagWqe::page_list_size.get(wqe))) {
        case i40iw::cqp::ListSize::Contiguous: order.source = PageSource::Contiguous; break;
        case i40iw::cqp::ListSize::OneLevel:
            order.source = copies ? PageSource::CopiedList : PageSource::OneLevel;
            break;
        case i40iw::cqp::ListSize::TwoLevels:
            order.source = copies ? PageSource::CopiedRoot : PageSource::TwoLevels;
            break;
        default: return Cause::BadWqe;
    }
    return Cause::None;
}

Cause decode_key_change(const u8* wqe, Operation operation, SendRequest& request, Step& step) {
    step.took(Branch::AskedForKey);
    request.operation = operation;
    KeyOrder& order = request.key_order = {.key = Key{StagWqe::key.get(wqe)}};
    if (operation == Operation::LocalInvalidate) {
        return Cause::None;
    }
    order.address = VirtualAddress{StagWqe::address.get(wqe)};
    order.access = i40iw::cqp::access_of(StagWqe::rights.get(wqe));
    order.zero_based = StagWqe::address_based.get(wqe) == 0;
    if (operation == Operation::FastRegister) {
        step.took(Branch::Destroyed);
        return decode_registration(wqe, order);
    }
    order.region = Key{StagWqe::parent_key.get(wqe)};
    order.bytes = StagWqe::window_bytes.get(wqe);
    return Cause::None;
}

Cause decode_transfer(const u8* wqe, Operation operation, WorkRing& ring, SendRequest& request, Step& step) {
    request.operation = operation;
    request.remote_address = VirtualAddress{Wqe::remote_address.get(wqe)};
    request.remote_key = Key{Wqe::remote_key.get(wqe)};
    request.key_order.bytes = Wqe::header.get(wqe);
    request.is_inline = Wqe::is_inline.get(wqe) != 0;
    const u32 fragments = 1 + Wqe::more_fragments.get(wqe);
    const u32 body_bytes = request.is_inline ? Wqe::inline_bytes.get(wqe) : fragments * WqeFragment::kBytes;
    const u32 wqe_bytes = i40iw::wqe_bytes_for(body_bytes);
    if (body_bytes > i40iw::kMostWqeInlineBytes || (ring.position & (wqe_bytes - 1)) != 0) {
        return Cause::BadWqe;
    }
    ring.wqe_bytes = static_cast<u16>(wqe_bytes);
    if (request.is_inline) {
        step.took(Branch::Inline);
        request.bytes = body_bytes;
        return operation == Operation::Read ? Cause::BadWqe : Cause::None;
    }
    const u64 total = decode_fragments(wqe, fragments, request.sges, step);
    // A request without SGEs has one fragment of zeros.
    request.sge_count = total == 0 && request.sges[0].key == Key{} ? 0 : static_cast<u8>(fragments);
    request.bytes = static_cast<u32>(total);
    return total < kMostMessageBytes ? Cause::None : Cause::BadWqe;
}

Cause decode_send(const u8* wqe, WorkRing& ring, SendRequest& request, Step& step) {
    using enum WorkOpcode;
    const auto opcode = static_cast<WorkOpcode>(Wqe::opcode.get(wqe));
    ring.wqe_bytes = kQuantumBytes;
    request.opcode = raw(opcode);
    request.bytes = 0;
    request.sge_count = 0;
    request.is_inline = false;
    request.signalled = Wqe::signalled.get(wqe) != 0;
    request.fenced = Wqe::read_fence.get(wqe) != 0;
    request.local_fenced = Wqe::local_fence.get(wqe) != 0;
    request.solicited = opcode == SendSolicited || opcode == SendSolicitedInvalidate;
    request.invalidates =
        opcode == SendInvalidate || opcode == SendSolicitedInvalidate || opcode == ReadInvalidate;
    request.mode = (Wqe::streaming.get(wqe) != 0 ? RequestMode::Streaming : RequestMode::Plain) |
                   (Wqe::awaits_fpdu.get(wqe) != 0 ? RequestMode::AwaitsFpdu : RequestMode::Plain);
    Operation operation = Operation::Send;
    switch (opcode) {
        case Write:
        case WriteSolicited: operation = Operation::Write; break;
        case Read:
        case ReadInvalidate: operation = Operation::Read; break;
        case Send:
        case SendInvalidate:
        case SendSolicited:
        case SendSolicitedInvalidate: break;
        case Bind: return decode_key_change(wqe, Operation::BindWindow, request, step);
        case FastRegister: return decode_key_change(wqe, Operation::FastRegister, request, step);
        case LocalInvalidate: return decode_key_change(wqe, Operation::LocalInvalidate, request, step);
        case Nop: request.operation = Operation::Nop; return Cause::None;
        default: request.nuance = Nuance::Opcode; return Cause::BadWqe;
    }
    return decode_transfer(wqe, operation, ring, request, step);
}

bool is_posted(const u8* wqe, const WorkRing& ring) { return Wqe::valid.get(wqe) != ring.own[kOddPass]; }

/// The host rings no doorbell for a WQE beyond the tail. So the tail goes out first: either this read sees
/// the WQE, or the host sees the tail.
void fetch_sends(WorkRing& ring, SendPrefetch& prefetch, Step& step) {
    const HostAddress first = ring.base + ring.position;
    const u32 bytes =
        lesser((ring.rereading ? kWqeLineBytes : kSendFetchBytes) - ring.position % kWqeLineBytes,
               ring.bytes - ring.position);
    prefetch.requests = 1;
    ring.own[kFresh] = 1;
    if (ring.rereading || ring.own[kTailIsBehind] == 0 || ring.shadow == HostAddress{}) {
        step.send(ReadHost{.address = first, .bytes = bytes});
        return;
    }
    ring.own[kTailIsBehind] = 0;
    step.send(
        WriteThenRead{.target = ring.shadow, .value = position_in(ring), .address = first, .bytes = bytes});
}

/// Two WQEs, or four of one quantum.
void fetch_receives(WorkRing& ring, ReceivePrefetch& prefetch, Step& step) {
    const u32 left = ring.bytes - ring.position;
    ReadHost read{.address = ring.base + ring.position, .bytes = lesser<u32>(sizeof prefetch.words, left)};
    if (ring.wqe_bytes > kWqeLineBytes) {
        read.bytes = kWqeLineBytes;
        read.wrapped_address = read.address + ring.wqe_bytes;
        read.wrapped_bytes = left > ring.wqe_bytes ? kWqeLineBytes : 0;
    }
    prefetch.requests = 1;
    ring.own[kFresh] = 1;
    step.send(read);
}

}  // namespace

STORMSIM_SHARED_WORK bool load(WorkRing& ring, SendPrefetch& prefetch, SendRequest& request, Step& step) {
    request.nuance = Nuance::None;
    if (prefetch.failed) {
        return work_ring::finish_loading(request, Cause::QpCatastrophic, step);
    }
    if (work_ring::available(prefetch) > 0) {
        const u8* const wqe = bytes_in(prefetch.words) + prefetch.offset;
        if (ring.rereading || is_posted(wqe, ring)) {
            return work_ring::finish_loading(request, decode_send(wqe, ring, request, step), step);
        }
        if (ring.own[kFresh] != 0) {
            step.took(Branch::Ignored);
            ring.doorbell = static_cast<u16>(ring.number);
            return true;
        }
    }
    fetch_sends(ring, prefetch, step);
    return false;
}

void decode_receive(const u8* wqe, u32 wqe_bytes, ReceiveRequest& request, Step& step) {
    const u32 fragments = 1 + Wqe::more_fragments.get(wqe);
    if (fragments > (wqe_bytes == kQuantumBytes ? 1 : i40iw::kMostWqeFragments)) {
        work_ring::finish_loading(request, Cause::BadWqe, step);
        return;
    }
    request.bytes = static_cast<u32>(
        lesser<u64>(decode_fragments(wqe, fragments, request.sges, step), kMostMessageBytes));
    work_ring::finish_loading(request, Cause::None, step);
}

STORMSIM_SHARED_WORK bool load(WorkRing& ring, ReceivePrefetch& prefetch, ReceiveRequest& request,
                               Step& step) {
    if (prefetch.failed) {
        return work_ring::finish_loading(request, Cause::QpCatastrophic, step);
    }
    if (work_ring::available(prefetch) > 0) {
        const u8* const wqe = bytes_in(prefetch.words) + prefetch.offset;
        if (is_posted(wqe, ring)) {
            decode_receive(wqe, ring.wqe_bytes, request, step);
            return true;
        }
        if (ring.own[kFresh] != 0) {
            step.took(Branch::Ignored);
            ring.own[kFresh] = 0;  // No doorbell will say that this has changed
            return true;
        }
    }
    fetch_receives(ring, prefetch, step);
    return false;
}

void copy_inline(const SendPrefetch& prefetch, u32 bytes, u64* payload, Step& step) {
    const u32 words = divide_up<u32>(lesser(bytes, i40iw::kMostWqeInlineBytes), 8);
    step.copied(words);
    for (u32 word = 0; word < words; ++word) {
        payload[word] = prefetch.words[(prefetch.offset + i40iw::offset_in_wqe(8 * word)) / 8];
    }
    if (bytes % 8 != 0) {
        payload[words - 1] &= (u64{1} << (8 * (bytes % 8))) - 1;
    }
}

}  // namespace stormsim::microcode::i40iw_queues
