#include "testbenches/system/bottleneck.h"

#include <algorithm>
#include <vector>

namespace stormsim {
namespace {

// All assumed.
constexpr double kSaturated = 0.95;      ///< A wire this busy is the limit, whatever waits behind it
constexpr double kNearSaturation = 0.9;  ///< Below this, a block is not the limit
constexpr double kMostly = 0.5;
constexpr double kFrequentMisses = 0.25;
constexpr double kMuchRefetching = 0.25;

using Loads = std::vector<Bottleneck>;

/// The first of the highest.
Bottleneck highest(const Loads& loads) { return *std::ranges::max_element(loads, {}, &Bottleneck::load); }

/// PCIe, or the cache whose misses make up most of its traffic.
Bottleneck pcie_load(const PcieStatistics& pcie, u32 node) {
    const double contexts = pcie.context_share.value();
    const double tables = pcie.hmc_share.value();
    const char* const cache = contexts >= tables ? "context_cache" : "hmc";
    return {contexts + tables > kMostly ? cache : "pcie", node,
            std::max(pcie.utilization.value(), pcie.starved.value())};
}

/// The storm, or the cache whose misses keep it busy or keep its threads waiting while its cores are idle.
Bottleneck storm_load(const ChipStatistics& chip, StormId id, const StormStatistics& storm, u32 node) {
    const double running = storm.utilization.value();
    const double held = std::max(storm.thread_utilization.value(), storm.busiest_object.value());
    const double context_misses =
        std::max(chip.context_cache.miss_rate.value(), chip.context_cache.key_miss_rate.value());
    const double table_misses = std::max(chip.hmc.miss_rate.value(), chip.hmc.descriptor_miss_rate.value());

    const char* block = name_of(id);
    const bool refetching =
        chip.context_cache.write_backs > 0 && storm.refetch_share.value() > kMuchRefetching;
    if (refetching || (running < kMostly * held && context_misses > kFrequentMisses)) {
        block = "context_cache";
    } else if (running < kMostly * held && table_misses > kMostly && storm.holds > storm.activations / 4) {
        block = "hmc";
    }
    return {block, node, std::max(running, held)};
}

}  // namespace

Bottleneck find_bottleneck(std::span<const ChipStatistics> nodes) {
    Loads links;
    Loads buses;
    Loads blocks;
    Loads queues;
    Loads lanes;
    for (u32 node = 0; node < nodes.size(); ++node) {
        const ChipStatistics& chip = nodes[node];
        links.push_back({"link", node, chip.mac.utilization.value()});
        buses.push_back(pcie_load(chip.pcie, node));
        blocks.insert(blocks.end(), {links.back(),
                                     buses.back(),
                                     storm_load(chip, StormId::T, chip.tstorm, node),
                                     storm_load(chip, StormId::U, chip.ustorm, node),
                                     storm_load(chip, StormId::X, chip.xstorm, node),
                                     storm_load(chip, StormId::C, chip.cstorm, node),
                                     {"context_cache", node, chip.context_cache.utilization.value()},
                                     {"crc", node, chip.crc.utilization.value()},
                                     {"doorbell", node, chip.doorbell.utilization.value()},
                                     {"timers", node, chip.timers.waiting.value()}});
        queues.insert(queues.end(), {{"scheduler", node, chip.scheduler.out_of_credit.value()},
                                     {"packet_builder", node, chip.packet_builder.utilization.value()},
                                     {"dma", node, chip.dma.utilization.value()}});
        lanes.insert(lanes.end(), {{"tstorm", node, chip.tstorm.blocked.value()},
                                   {"ustorm", node, chip.ustorm.blocked.value()},
                                   {"xstorm", node, chip.xstorm.blocked.value()},
                                   {"cstorm", node, chip.cstorm.blocked.value()}});
    }

    // A queue is also full when what drains it is saturated, so the queues come last.
    const std::pair<const Loads&, double> suspects[] = {{links, kSaturated},
                                                        {buses, kSaturated},
                                                        {blocks, kNearSaturation},
                                                        {queues, kMostly},
                                                        {lanes, kMostly}};
    for (const auto& [loads, threshold] : suspects) {
        if (highest(loads).load >= threshold) {
            return highest(loads);
        }
    }
    return {"workload", 0, highest(blocks).load};
}

}  // namespace stormsim
