#include "testbenches/host/i40iw/wqes.h"

#include <algorithm>
#include <utility>

#include "models/hsi/i40iw/control.h"

namespace stormsim::i40iw {
namespace {

/// For the keys of empty messages, which nobody checks. Some NICs refuse zero all the same.
constexpr Key kUncheckedKey{1};

void write_fragments(std::span<const Sge> sges, u8* wqe) {
    for (u32 index = 0; index < sges.size(); ++index) {
        u8* const fragment = wqe + offset_in_wqe(index * WqeFragment::kBytes);
        WqeFragment::address.set(fragment, raw(sges[index].address));
        WqeFragment::length.set(fragment, sges[index].bytes);
        WqeFragment::key.set(fragment, raw(sges[index].key));
    }
    Wqe::more_fragments.set(wqe, sges.empty() ? 0 : sges.size() - 1);
}

void write_inline(const ApplicationMemory& application, std::span<const Sge> sges, u8* wqe) {
    u8 data[kMostWqeInlineBytes] = {};
    u32 bytes = 0;
    for (const Sge& sge : sges) {
        application.read(sge.address, {data + std::exchange(bytes, bytes + sge.bytes), sge.bytes});
    }
    for (u32 index = 0; index < bytes; ++index) {
        wqe[offset_in_wqe(index)] = data[index];
    }
    Wqe::is_inline.set(wqe, 1);
    Wqe::inline_bytes.set(wqe, bytes);
}

/// The WQE has neither a count of pages nor, beside an address, a first offset.
bool can_register(const KeyChange& change) {
    if (std::ranges::count(kWqePageLog2, change.page_log2) == 0 ||
        change.bytes > StagWqe::region_bytes.kMask) {
        return false;
    }
    const u64 page_bytes = u64{1} << change.page_log2;
    return change.first_offset < page_bytes &&
           change.first_offset + change.bytes <= change.pages.size() * page_bytes &&
           (change.zero_based || raw(change.address) % page_bytes == change.first_offset);
}

}  // namespace

std::optional<WorkOpcode> work_opcode_of(const SendRequest& request) {
    using enum WorkOpcode;
    if (request.immediate) {
        return std::nullopt;
    }
    const auto only_if = [&](bool sound, WorkOpcode opcode) {
        return sound ? std::optional(opcode) : std::nullopt;
    };
    const bool plain = !request.invalidate;
    switch (request.opcode) {
        case SendOpcode::Send:
            return request.solicited ? (plain ? SendSolicited : SendSolicitedInvalidate)
                                     : (plain ? Send : SendInvalidate);
        case SendOpcode::Read: return only_if(request.sges.size() <= 1, plain ? Read : ReadInvalidate);
        case SendOpcode::Write: return only_if(plain, request.solicited ? WriteSolicited : Write);
        case SendOpcode::BindWindow: return only_if(plain && request.change != nullptr, Bind);
        case SendOpcode::FastRegister:
            return only_if(plain && request.change != nullptr && can_register(*request.change), FastRegister);
        case SendOpcode::LocalInvalidate: return only_if(plain, LocalInvalidate);
        default: return std::nullopt;
    }
}

void write_transfer(const SendRequest& request, const ApplicationMemory* inline_source, u8* wqe) {
    inline_source != nullptr ? write_inline(*inline_source, request.sges, wqe)
                             : write_fragments(request.sges, wqe);
    const bool is_send = request.opcode == SendOpcode::Send;
    Wqe::remote_address.set(wqe, is_send ? 0 : raw(request.remote_address));
    Wqe::remote_key.set(wqe, is_send && !request.invalidate ? 0 : raw(request.remote_key));
}

void write_bind(const SendRequest& request, u8* wqe) {
    const KeyChange& change = *request.change;
    StagWqe::address.set(wqe, change.zero_based ? 0 : raw(change.address));
    StagWqe::parent_key.set(wqe, raw(change.region));
    StagWqe::key.set(wqe, raw(request.key));
    StagWqe::window_bytes.set(wqe, change.bytes);
    StagWqe::rights.set(wqe, cqp::rights_of(change.access) & (cqp::kRemoteRead | cqp::kRemoteWrite));
    StagWqe::address_based.set(wqe, !change.zero_based);
    StagWqe::type_1_window.set(wqe, 1);
}

void write_fast_registration(const SendRequest& request, HostAddress list, u32 first_entry, u8* wqe) {
    const KeyChange& change = *request.change;
    StagWqe::address.set(wqe, change.zero_based ? change.first_offset : raw(change.address));
    StagWqe::page_list_frame.set(wqe, raw(list) >> kPageListFrameLog2);
    StagWqe::first_entry_high.set(wqe, first_entry >> 16U);
    StagWqe::first_entry_low.set(wqe, first_entry);
    StagWqe::region_bytes.set(wqe, change.bytes);
    StagWqe::region_key.set(wqe, raw(request.key));
    StagWqe::copies_page_list.set(wqe, 1);
    StagWqe::page_list_size.set(wqe, raw(cqp::ListSize::OneLevel));
    StagWqe::page_size.set(wqe, change.page_log2 == kWqePageLog2[0] ? 0 : 1);
    StagWqe::rights.set(wqe, cqp::rights_of(change.access));
    StagWqe::address_based.set(wqe, !change.zero_based);
}

void store_first_request(DriverMemory& memory, HostAddress send_ring, const FirstRequest& request) {
    alignas(8) u8 wqe[kQuantumBytes] = {};
    WorkOpcode opcode = WorkOpcode::Nop;
    if (request.streamed.bytes > 0) {
        opcode = WorkOpcode::Send;
        write_fragments({&request.streamed, 1}, wqe);
        Wqe::streaming.set(wqe, 1);
        Wqe::awaits_fpdu.set(wqe, 1);
    } else if (request.rtr == Rtr::Send) {
        opcode = WorkOpcode::Send;
    } else if (request.rtr != Rtr::None) {
        opcode = request.rtr == Rtr::Read ? WorkOpcode::Read : WorkOpcode::Write;
        Wqe::remote_key.set(wqe, raw(kUncheckedKey));
    }
    Wqe::opcode.set(wqe, raw(opcode));
    Wqe::valid.set(wqe, 1);
    store_wqe(memory, send_ring, wqe, 0);
}

void store_wqe(DriverMemory& memory, HostAddress address, const u8* wqe, u32 body_bytes) {
    memory.store(address, {wqe, kHeaderOffset});
    if (body_bytes > WqeFragment::kBytes) {
        memory.store(address + kQuantumBytes, {wqe + kQuantumBytes, body_bytes - WqeFragment::kBytes});
    }
    memory.store(address + kHeaderOffset, {wqe + kHeaderOffset, sizeof(u64)});
}

void store_receive(DriverMemory& memory, HostAddress address, std::span<const Sge> sges, u64 context,
                   bool valid) {
    alignas(8) u8 wqe[kWqeLineBytes] = {};
    write_fragments(sges, wqe);
    Wqe::completion_context.set(wqe, context);
    Wqe::valid.set(wqe, valid);
    store_wqe(memory, address, wqe, static_cast<u32>(sges.size()) * WqeFragment::kBytes);
}

}  // namespace stormsim::i40iw
