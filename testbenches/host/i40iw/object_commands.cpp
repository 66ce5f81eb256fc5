#include "testbenches/host/i40iw/object_commands.h"

#include "testbenches/host/i40iw/shared_queue.h"

namespace stormsim::i40iw {
namespace {

using cqp::StagCommand;

constexpr cqp::ListSize list_size_of(PageLevels levels) {
    switch (levels) {
        case PageLevels::None: return cqp::ListSize::Contiguous;
        case PageLevels::Two: return cqp::ListSize::TwoLevels;
        default: return cqp::ListSize::OneLevel;
    }
}

ControlWqe command_for(cqp::Opcode opcode, const RegionSettings& region, bool is_region) {
    const bool remote =
        allows(region.access, Access::RemoteRead) || allows(region.access, Access::RemoteWrite);
    return ControlWqe(opcode)
        .with(StagCommand::stag, region.key)
        .with(StagCommand::pd, region.pd)
        .with(StagCommand::is_region, is_region)
        .with(StagCommand::rights, cqp::rights_of(region.access))
        .with(StagCommand::remote_access, remote);
}

/// A region's address is zero, or says where in its page the first byte lies.
std::optional<ControlWqe> registration(const RegionSettings& region, u32 first_offset) {
    const bool address_based = raw(region.address) % (u64{1} << region.page_log2) == first_offset;
    if ((region.page_log2 != kSmallestPageLog2 && region.page_log2 != kHugePageLog2) ||
        (!address_based && region.address != VirtualAddress{}) || region.bytes > StagCommand::bytes.kMask) {
        return std::nullopt;
    }
    ControlWqe wqe = command_for(cqp::Opcode::RegisterRegion, region, true)
                         .with(StagCommand::address, address_based ? raw(region.address) : first_offset)
                         .with(StagCommand::address_based, address_based)
                         .with(StagCommand::bytes, region.bytes)
                         .with(StagCommand::large_pages, region.page_log2 == kHugePageLog2)
                         .with(StagCommand::list_size, list_size_of(region.levels));
    return region.levels == PageLevels::None
               ? wqe.with(StagCommand::physical_address, first_page_of(region) + first_offset)
               : wqe.with(StagCommand::first_page, region.first_page);
}

}  // namespace

std::optional<ControlWqe> stag_command(const KeySettings& settings) {
    const RegionSettings& region = settings.region;
    if (!is_expressible(region.pd)) {
        return std::nullopt;
    }
    if (settings.kind == KeyKind::Window) {
        return command_for(cqp::Opcode::AllocateStag, region, false);
    }
    if (settings.has_source) {
        return command_for(cqp::Opcode::RegisterShared, region, true)
            .with(StagCommand::parent_index, index_of(settings.source))
            .with(StagCommand::address, region.address)
            .with(StagCommand::address_based, region.address != VirtualAddress{});
    }
    if (!settings.valid) {
        return command_for(cqp::Opcode::AllocateStag, region, true)
            .with(StagCommand::bytes, u64{settings.page_capacity} << kSmallestPageLog2)
            .with(StagCommand::list_size, cqp::ListSize::OneLevel)
            .with(StagCommand::first_page, region.first_page);
    }
    // Only the registration of a second key makes a region shared.
    return settings.kind == KeyKind::Region ? registration(region, settings.first_offset) : std::nullopt;
}

std::optional<ControlWqe> stag_command(const RegionSettings& region) {
    return stag_command(
        KeySettings{.region = region,
                    .first_offset = static_cast<u32>(raw(region.address) % (u64{1} << region.page_log2)),
                    .kind = KeyKind::Region,
                    .valid = true});
}

ControlWqe deallocation_of(const ControlWqe& creation) {
    return ControlWqe(cqp::Opcode::DeallocateStag)
        .with(StagCommand::stag, make_key(index_of(Key{StagCommand::stag.get(creation.bytes)}), 0))
        .with(StagCommand::pd, StagCommand::pd.get(creation.bytes))
        .with(StagCommand::is_region, StagCommand::is_region.get(creation.bytes));
}

ControlWqe cq_command(cqp::Opcode opcode, CqNumber number, const CqSettings& settings, HostAddress shadow) {
    using cqp::CqCommand;
    constexpr u32 kLargestThreshold = 128;  // As in Linux's irdma
    return ControlWqe(opcode)
        .with(CqCommand::id, number)
        .with(CqCommand::ring, settings.ring)
        .with(CqCommand::entries, settings.entries)
        .with(CqCommand::cookie, settings.handle)
        .with(CqCommand::shadow, shadow)
        .with(CqCommand::shadow_threshold, lesser(settings.entries / 2, kLargestThreshold))
        .with(CqCommand::check_overflow, true)
        .with(CqCommand::mask_ceqes, true)
        .with(CqCommand::ceq_valid, true);
}

std::optional<ControlWqe> srq_command(cqp::Opcode opcode, SrqNumber number, const SrqSettings& settings) {
    using cqp::SrqCommand;
    if (!is_expressible(settings.pd) || settings.limit > SrqCommand::limit.kMask) {
        return std::nullopt;
    }
    return ControlWqe(opcode)
        .with(SrqCommand::id, number)
        .with(SrqCommand::ring, settings.ring)
        .with(SrqCommand::shadow, settings.producers)
        .with(SrqCommand::size_code, cqp::size_code(settings.ring_bytes, cqp::kSmallestRing))
        .with(SrqCommand::wqe_size_code, cqp::size_code(kSharedWqeBytes, kQuantumBytes))
        .with(SrqCommand::cookie, settings.handle)
        .with(SrqCommand::pd, settings.pd)
        .with(SrqCommand::limit, settings.limit)
        .with(SrqCommand::arm_limit, settings.limit != 0 || opcode == cqp::Opcode::ModifySrq);
}

ControlWqe qp_command(cqp::Opcode opcode, cqp::QpType type, u32 id, HostAddress context, HostAddress shadow) {
    using cqp::QpCommand;
    return ControlWqe(opcode)
        .with(QpCommand::id, id)
        .with(QpCommand::type, type)
        .with(QpCommand::context, context)
        .with(QpCommand::shadow, shadow);
}

}  // namespace stormsim::i40iw
