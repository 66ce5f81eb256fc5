#include "testbenches/host/i40iw/fpm_port.h"

#include <bit>

#include "models/hsi/i40iw/tables.h"
#include "testbenches/host/driver_core.h"

namespace stormsim::i40iw {
namespace {

using FpmCounts = std::array<u32, fpm::kTypes>;

u32 most_of(const u8* query, fpm::Type type) { return fpm::Limit::most.get(query + fpm::query_offset(type)); }
u32 size_word_of(const u8* query, fpm::Type type) {
    return fpm::Limit::size_log2.get(query + fpm::query_offset(type));
}

/// Linux's proportions. It asks for no SRQs, multicast groups or address vectors.
FpmCounts counts_for(const u8* query, u32 qps, u32 page_addresses) {
    using enum fpm::Type;
    constexpr u32 kFifoEntriesOfQp = 2048;
    constexpr u32 kQpsOfTimerBucket = 512;
    constexpr u32 kAll = ~u32{0};
    FpmCounts counts{};
    const auto ask = [&](fpm::Type type, u32 wanted) {
        return counts[raw(type)] = lesser(wanted, most_of(query, type));
    };
    ask(Qp, qps);
    ask(Cq, 2 * qps);
    ask(Srq, cqp::QueueContext::srq.kMask + 1);
    ask(HashEntry, qps * fpm::Query::hash_multiplier.get(query));
    ask(Arp, kAll);
    counts[raw(PortTable)] = 1;
    ask(Region, kAll);
    ask(TransmitFreeList, ask(TransmitFifo, qps * kFifoEntriesOfQp) / size_word_of(query, TransmitFreeList));
    ask(InboundFreeList, ask(InboundRead, qps * 2 * kMostReads) / size_word_of(query, InboundFreeList));
    ask(Timer, (qps / kQpsOfTimerBucket + 1) * fpm::Query::timer_bucket.get(query));
    ask(MulticastGroup, kMostMulticastGroups);
    ask(AddressVector, qps);
    ask(PageAddress, page_addresses);
    return counts;
}

u64 segments_for(const u8* query, const FpmCounts& counts) {
    using enum fpm::Type;
    u64 bytes = 0;
    for (u8 number = 0; number < fpm::kTypes; ++number) {
        const fpm::Type type{number};
        const bool is_fixed =
            type == PortTable || type == TransmitFreeList || type == InboundFreeList || type == PageAddress;
        const u64 each = is_fixed ? fpm::facts_of(type).bytes : u64{1} << size_word_of(query, type);
        bytes += round_up<u64>(counts[number] * each, hmc::kPageBytes);
    }
    return divide_up(bytes, hmc::kSegmentBytes);
}

/// As much as the function's segment descriptors cover, within `most_bytes` of host memory.
FpmCounts fitting_counts(const u8* query, u64 most_bytes) {
    const u64 segments = lesser<u64>(fpm::Query::segments.get(query), most_bytes / hmc::kSegmentBytes);
    u32 qps = std::bit_floor(most_of(query, fpm::Type::Qp));
    for (u32 pages = capacity_of(hmc::Object::PageAddress); qps > 0; qps /= 2, pages /= 2) {
        const FpmCounts counts = counts_for(query, qps, pages);
        if (segments_for(query, counts) <= segments) {
            return counts;
        }
    }
    throw VerbsError("the function has too little private memory for a QP");
}

}  // namespace

void FpmPort::exchange(cqp::Opcode opcode, std::span<u8> buffer) {
    const HostAddress address = memory_.map(buffer.size());
    memory_.store(address, buffer);
    physical_.require(ControlWqe(opcode)
                          .with(cqp::FpmCommand::function, cqp::hmc_function_id(function_))
                          .with(cqp::FpmCommand::buffer, address));
    memory_.load(address, buffer);
    memory_.unmap(address);
}

FunctionPort::Layout FpmPort::open(MacAddress mac, Ipv4Address /*ip*/) {
    mac_ = mac;
    if (&own_ != &physical_) {
        physical_.require(ControlWqe(cqp::Opcode::ManageFunctionTable)
                              .with(cqp::FunctionTableCommand::vf, raw(function_) - 1));
    }
    require(own_.open(), "the chip refused the control queue's context");

    alignas(8) u8 query[fpm::kBufferBytes] = {};
    exchange(cqp::Opcode::QueryFpm, query);
    const FpmCounts counts = fitting_counts(query, memory_.largest_heap());
    alignas(8) u8 commit[fpm::kBufferBytes] = {};
    for (u8 type = 0; type < fpm::kTypes; ++type) {
        fpm::Grant::count.set(commit + fpm::commit_offset(fpm::Type{type}), counts[type]);
    }
    exchange(cqp::Opcode::CommitFpm, commit);
    for (u8 type = 0; type < fpm::kTypes; ++type) {
        const u8* const grant = commit + fpm::commit_offset(fpm::Type{type});
        places_[type] = {u64{fpm::Grant::base.get(grant)} * fpm::kBaseUnit, fpm::Grant::count.get(grant)};
    }

    Layout layout{};
    layout[raw(hmc::Object::IwarpQp)] = place_of(fpm::Type::Qp);
    layout[raw(hmc::Object::Cq)] = place_of(fpm::Type::Cq);
    layout[raw(hmc::Object::Srq)] = place_of(fpm::Type::Srq);
    layout[raw(hmc::Object::WideKey)] = place_of(fpm::Type::Region);
    layout[raw(hmc::Object::PageAddress)] = place_of(fpm::Type::PageAddress);
    return layout;
}

void FpmPort::back_static_objects(PrivateSpace& private_memory) {
    batch_.emplace();
    private_memory.back_between(place_of(fpm::Type::Qp).base, place_of(fpm::Type::PageAddress).base);
    update(*std::exchange(batch_, std::nullopt));
    physical_.require(ControlWqe(cqp::Opcode::StaticPagesAllocated)
                          .with(cqp::FpmCommand::function, cqp::hmc_function_id(function_)));
}

void FpmPort::load_segment(u32 index, u64 descriptor) {
    const Segment segment{index, descriptor};
    if (batch_) {
        batch_->push_back(segment);
    } else {
        update({&segment, 1});
    }
}

void FpmPort::update(std::span<const Segment> segments) {
    using cqp::SegmentEntry;
    using cqp::SegmentsCommand;
    constexpr u64 kInCommand = std::size(SegmentsCommand::kEntryOffsets);
    constexpr u64 kMost = kInCommand + SegmentsCommand::kBufferBytes / SegmentEntry::kBytes;
    const HostAddress buffer =
        segments.size() > kInCommand ? memory_.map(SegmentsCommand::kBufferBytes) : HostAddress{};
    while (!segments.empty()) {
        const u64 count = lesser<u64>(segments.size(), kMost);
        ControlWqe wqe(cqp::Opcode::UpdateSegments);
        alignas(8) u8 further[SegmentsCommand::kBufferBytes] = {};
        for (u64 number = 0; number < count; ++number) {
            u8* const entry = number < kInCommand ? wqe.bytes + SegmentsCommand::kEntryOffsets[number]
                                                  : further + (number - kInCommand) * SegmentEntry::kBytes;
            SegmentEntry::segment.set(entry, segments[number].index);
            SegmentEntry::command.set(entry, SegmentEntry::kWrite);
            SegmentEntry::valid.set(entry, number > 0 && number < kInCommand ? 1 : 0);
            SegmentEntry::descriptor.set(entry, segments[number].descriptor);
        }
        if (count > kInCommand) {
            memory_.store(buffer, further);
            wqe.with(SegmentsCommand::buffer_line, raw(buffer) / SegmentsCommand::kBufferBytes)
                .with(SegmentsCommand::buffer_entries, count - kInCommand);
        }
        physical_.require(wqe.with(SegmentsCommand::function, cqp::hmc_function_id(function_)));
        segments = segments.subspan(count);
    }
    if (buffer != HostAddress{}) {
        memory_.unmap(buffer);
    }
}

void FpmPort::add_address() {
    address_index_ = own_.require(ControlWqe(cqp::Opcode::AllocateLocalAddress));
    change_mac(mac_);
}

void FpmPort::change_mac(MacAddress mac) {
    mac_ = mac;
    own_.require(ControlWqe(cqp::Opcode::ManageLocalAddress)
                     .with(cqp::LocalAddressCommand::index, address_index_)
                     .with(cqp::LocalAddressCommand::mac, mac));
}

}  // namespace stormsim::i40iw
