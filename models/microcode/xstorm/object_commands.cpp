#include "models/microcode/xstorm/object_commands.h"

#include "models/hsi/shared_ring.h"
#include "models/microcode/protection.h"
#include "models/microcode/xstorm/flags.h"

namespace stormsim::microcode::commands {
namespace {

constexpr bool has_valid_pages(const KeySettings& settings) {
    const RegionSettings& region = settings.region;
    return region.page_log2 >= kSmallestPageLog2 && region.page_log2 <= kLargestPageLog2 &&
           settings.first_offset >> region.page_log2 == 0 && region.bytes <= ~raw(region.address) &&
           settings.page_capacity <= ~region.first_page;
}

constexpr bool is_valid_key(const KeySettings& settings) {
    if (!are_region_rights(settings.region.access) || !has_valid_pages(settings)) {
        return false;
    }
    switch (settings.kind) {
        case KeyKind::Region: return !settings.has_source;
        case KeyKind::SharedRegion: return settings.valid;
        case KeyKind::Window: return !settings.valid && !settings.has_source;
        default: return false;
    }
}

template <class Command>
CommandResult start_on_srq(bool valid, const Target& target, const Command& command, Step& step) {
    if (!valid || target.index == raw(SrqNumber::None) || target.index >= kMostSrqs) {
        return CommandResult::BadParameter;
    }
    step.send_to(ObjectType::Srq, target.index, command);
    return CommandResult::Success;
}

}  // namespace

CommandResult create_key(const Target& target, const KeySettings& settings, Step& step) {
    if (!has_valid_flags(settings) || !is_valid_key(settings) ||
        context_index(settings.region.key) != target.index) {
        return CommandResult::BadParameter;
    }
    if (settings.has_source) {
        step.send_to(settings.source, ShareRegion{{settings, target.echo}});
    } else {
        step.send_to(settings.region.key, CreateKey{{settings, target.echo}});
    }
    return CommandResult::Success;
}

CommandResult create_srq(const Target& target, const SrqSettings& settings, Step& step) {
    const bool valid = (raw(settings.ring) | settings.ring_bytes) % shared_ring::kSharedElementBytes == 0 &&
                       settings.ring_bytes > 0 && settings.ring_bytes <= kMostMessageBytes &&
                       raw(settings.producers) % shared_ring::SharedProducers::kBytes == 0;
    return start_on_srq(valid, target, CreateSrq{{settings, target.echo}}, step);
}

CommandResult modify_srq(const Target& target, const SrqLimit& settings, Step& step) {
    return start_on_srq(true, target, ModifySrq{{settings, target.echo}}, step);
}

CommandResult destroy_srq(const Target& target, Step& step) {
    return start_on_srq(true, target, DestroySrq{{target.echo}}, step);
}

}  // namespace stormsim::microcode::commands
