// Regions and windows.

#include "models/microcode/i40iw/control/command.h"
#include "models/microcode/protection.h"
#include "models/microcode/xstorm/object_commands.h"

namespace stormsim::microcode::i40iw_control {
namespace {

using Stag = cqp::StagCommand;

constexpr u8 kLargePageLog2 = 21;
constexpr u32 kMostPages = fpm::facts_of(fpm::Type::PageAddress).most;

Key stag_of(const Run& run) { return Key{run[Stag::stag]}; }

/// Checks what every new STag must satisfy, and then that its context has backing.
Error probe_stag(const Run& run) {
    if ((run.has(Stag::use_function) && run[Stag::function] != run.own_id()) ||
        (run.has(Stag::use_pf_requester) && !run.is_pf())) {
        return run.is_pf() ? Error::Unsupported : Error::NotPermitted;
    }
    const u32 index = context_index(stag_of(run));
    if (stag_of(run) == Key{} || index >= run.count(fpm::Type::Region) ||
        (is_remote(cqp::access_of(run[Stag::rights])) && !run.has(Stag::remote_access))) {
        return Error::BadParameter;
    }
    return run.read_object(hmc::Object::WideKey, index, Stage::Probe);
}

RegionSettings region_of(const Run& run) {
    return {.address = VirtualAddress{run.has(Stag::address_based) ? run[Stag::address] : 0},
            .key = stag_of(run),
            .pd = static_cast<PdNumber>(run[Stag::pd]),
            .access = cqp::access_of(run[Stag::rights]),
            .page_log2 = run.has(Stag::large_pages) ? kLargePageLog2 : kSmallestPageLog2};
}

u64 pages_covering(u64 bytes, u8 page_log2) { return bytes == 0 ? 0 : ((bytes - 1) >> page_log2) + 1; }

/// A length bounds what may be registered later. Older drivers give none.
KeySettings unregistered(const Run& run) {
    KeySettings settings{.region = region_of(run),
                         .kind = run.has(Stag::is_region) ? KeyKind::Region : KeyKind::Window};
    settings.region.address = {};
    settings.region.access = Access::None;
    if (settings.kind == KeyKind::Region) {
        const u64 pages = pages_covering(run[Stag::bytes], settings.region.page_log2);
        settings.page_capacity = pages == 0 ? kMostPages : static_cast<u32>(lesser<u64>(pages, kMostPages));
        settings.region.access = run.has(Stag::remote_access) ? Access::RemoteRead : Access::None;
    }
    return settings;
}

bool describe_registration(const Run& run, KeySettings& settings) {
    settings = {.region = region_of(run), .kind = KeyKind::Region, .valid = true, .list_is_new = true};
    RegionSettings& region = settings.region;
    region.bytes = run[Stag::bytes];
    settings.first_offset = offset_in_page(run[Stag::address], region.page_log2);
    if (!run.has(Stag::is_region) ||
        (!run.has(Stag::address_based) && settings.first_offset != run[Stag::address])) {
        return false;
    }
    u64 entries = pages_covering(settings.first_offset + region.bytes, region.page_log2);
    settings.page_capacity = static_cast<u32>(lesser<u64>(entries, kMostPages));
    switch (static_cast<cqp::ListSize>(run[Stag::list_size])) {
        case cqp::ListSize::Contiguous: {
            settings.page_capacity = 0;
            // The address may be of the first page or of the first byte. The offset comes from the virtual
            // one.
            const u64 address = run[Stag::physical_address];
            return make_contiguous(region, HostAddress{address - offset_in_page(address, region.page_log2)});
        }
        case cqp::ListSize::OneLevel: break;
        case cqp::ListSize::TwoLevels:
            region.levels = PageLevels::Two;
            entries = divide_up<u64>(entries, hmc::kLeafPages);
            break;
        default: return false;
    }
    region.first_page = run[Stag::first_page];
    return region.first_page + entries <= run.count(fpm::Type::PageAddress);
}

Error start_key(const Run& run, const KeySettings& settings) {
    return run.await(commands::create_key(run.target(context_index(stag_of(run))), settings, run.step));
}

Error look_up_key(const Run& run, u32 index) {
    run.step.send(ReadKey{make_key(index, 0)});
    return run.wait(Stage::Lookup);
}

bool has_stag_index(const KeyContext& key, u32 index) {
    return key.kind != KeyKind::Free && index_of(key.key) == index;
}

}  // namespace

Error create_stag(const Run& run) {
    if (run.stage() == Stage::Begin) {
        return probe_stag(run);
    }
    KeySettings settings = unregistered(run);
    if (run.opcode() == Opcode::RegisterRegion && !describe_registration(run, settings)) {
        return Error::BadParameter;
    }
    return start_key(run, settings);
}

Error register_shared(const Run& run) {
    if (run.stage() == Stage::Begin) {
        return probe_stag(run);
    }
    if (run.stage() == Stage::Probe) {
        return look_up_key(run, index_of(stag_of(run)));
    }
    // Sharing changes the parent, so the new STag must be known to be free before that.
    const auto& key = run.reply<KeyContext>();
    if (run.stage() == Stage::Lookup) {
        if (key.kind != KeyKind::Free) {
            return Error::WrongState;
        }
        look_up_key(run, run[Stag::parent_index]);
        return run.wait(Stage::Buffer);
    }
    if (!has_stag_index(key, run[Stag::parent_index])) {
        return Error::WrongState;
    }
    return start_key(run, {.region = region_of(run),
                           .source = key.key,
                           .kind = KeyKind::SharedRegion,
                           .valid = true,
                           .has_source = true});
}

Error query_stag(const Run& run) {
    using R = cqp::StagReport;
    if (run.stage() == Stage::Begin) {
        return look_up_key(run, index_of(stag_of(run)));
    }
    const auto& key = run.reply<KeyContext>();
    if (!has_stag_index(key, index_of(stag_of(run)))) {
        return Error::WrongState;
    }
    const bool valid = key.valid || key.bound;
    auto* const report = reinterpret_cast<u8*>(&run.command.result);
    R::key.set(report, raw(key.key));
    R::rights.set(report, valid ? cqp::rights_of(key.access) : 0);
    R::valid.set(report, valid ? 1 : 0);
    R::unshared.set(report, key.kind == KeyKind::SharedRegion ? 0 : 1);
    R::is_region.set(report, key.kind == KeyKind::Window ? 0 : 1);
    R::pd.set(report, raw(key.pd));
    return Error::None;
}

Error deallocate_stag(const Run& run) {
    if (run.stage() == Stage::Begin) {
        return look_up_key(run, index_of(stag_of(run)));
    }
    const auto& key = run.reply<KeyContext>();
    if (!has_stag_index(key, index_of(stag_of(run)))) {
        return Error::WrongState;
    }
    if (raw(key.pd) != run[Stag::pd] || (key.kind != KeyKind::Window) != run.has(Stag::is_region)) {
        return Error::BadParameter;
    }
    return run.ask(ObjectType::Key, context_index(stag_of(run)), DeregisterRegion{{run.echo()}});
}

}  // namespace stormsim::microcode::i40iw_control
