#include "testbenches/system/bottleneck.h"

#include <algorithm>
#include <vector>

namespace stormsim {
namespace {

// All assumed.
constexpr double kSaturated = 0.95;      ///< A wire this busy is the limit, whatever waits behind it
constexpr double kNearSaturation = 0.9;  ///< Below this, a block is not the limit
/// A hot QP that takes turns with the others for a core keeps neither itself nor all cores busy.
constexpr double kBusyUnderSkew = 0.75;
constexpr double kMostly = 0.5;
constexpr double kMuchRefetching = 0.25;
constexpr double kOftenPaused = 0.1;
constexpr double kOftenClosed = 0.25;
/// A QP reads its ring one batch at a time, so the engine rests while Tstorm answers.
constexpr double kBusyReassembling = 0.75;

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

/// The storm, or the block that it spends its time on.
Bottleneck storm_load(const ChipStatistics& chip, StormId id, const StormStatistics& storm, u32 node) {
    const double running = storm.utilization.value();
    const double load = std::max({running, storm.thread_utilization.value(), storm.busiest_object.value()});
    if (chip.context_cache.write_backs > 0 && storm.refetch_share.value() > kMuchRefetching) {
        return {"context_cache", node, load};
    }
    // Ustorm's wait for an atomic's word counts among its waits for the host.
    const bool queues_for_locks = id == StormId::U &&
                                  share_of(chip.dma.lock_waits, chip.dma.atomics).value() > kMostly &&
                                  chip.dma.atomics > chip.dma.ring_reads / 2;
    const Loads waits = {{queues_for_locks ? "atomic_locks" : "pcie", node, storm.ring_wait_share.value()},
                         {"hmc", node, storm.hmc_wait_share.value()},
                         {"context_cache", node, storm.key_wait_share.value()}};
    if (running < kNearSaturation && waits[0].load + waits[1].load + waits[2].load > kMostly) {
        return {highest(waits).block, node, load};
    }
    return {storm.lookup_share.value() > kMostly ? "context_cache" : name_of(id), node, load};
}

/// A limited QP is not held while Xstorm works on it, so only the rest of the time counts.
Bottleneck limiter_load(const ChipStatistics& chip, u32 node) {
    const double rest = 1 - std::min(chip.xstorm.busiest_object.value(), kNearSaturation);
    return {"rate_limiter", node, std::min(chip.dcqcn.held.value() / rest, 1.0)};
}

u32 busiest_reassembler(std::span<const ChipStatistics> nodes, u32 except) {
    u32 busiest = except == 0 ? 1 : 0;
    for (u32 node = 0; node < nodes.size(); ++node) {
        if (node != except && nodes[node].stream_engine.utilization.value() >
                                  nodes[busiest].stream_engine.utilization.value()) {
            busiest = node;
        }
    }
    return busiest;
}

/// The busiest switch, of all or of those that marked, dropped or paused something.
Bottleneck switch_load(const std::optional<FabricResult>& fabric, bool congested_only) {
    Loads loads = {{"switch"}};
    for (std::size_t index = 0; fabric && index < fabric->switches.size(); ++index) {
        const SwitchStatistics& each = fabric->switches[index];
        if (!congested_only || each.ecn_marks + each.dropped + each.pause_frames_sent > 0) {
            loads.push_back({"switch", fabric->switch_ids[index], each.utilization.value()});
        }
    }
    return highest(loads);
}

/// The RX buffer that holds its sender back most. Behind a switch, that of the node that sent most pauses.
Bottleneck pause_load(std::span<const ChipStatistics> nodes, const std::optional<FabricResult>& fabric) {
    if (!fabric) {
        return highest(
            {{"rx_buffer", 0, nodes[1].mac.paused.value()}, {"rx_buffer", 1, nodes[0].mac.paused.value()}});
    }
    const auto most = std::ranges::max_element(
        nodes, {}, [](const ChipStatistics& chip) { return chip.mac.pause_frames_sent; });
    return {"rx_buffer", static_cast<u32>(most - nodes.begin()),
            most->mac.pause_frames_sent > 0 ? fabric->total.paused.value() : 0};
}

/// What TCP itself holds back. Windows stay closed while a timeout runs, or while the peer reassembles, which
/// is then the cause.
Bottleneck tcp_load(std::span<const ChipStatistics> nodes) {
    Loads loads;
    for (u32 node = 0; node < nodes.size(); ++node) {
        const double waiting = nodes[node].timers.waiting.value();
        const double closed = nodes[node].scheduler.window_closed.value();
        const u32 peer = busiest_reassembler(nodes, node);
        const double reassembling = nodes[peer].stream_engine.utilization.value();
        loads.push_back(waiting > kMostly * closed ? Bottleneck{"timers", node, waiting}
                        : closed >= kOftenClosed && reassembling >= kBusyReassembling
                            ? Bottleneck{"stream_engine", peer, reassembling}
                            : Bottleneck{"tcp_window", node, closed});
    }
    return highest(loads);
}

}  // namespace

Demand demand_of(const WorkloadDetails& details) {
    if (details.open_loop && !details.open_loop->overloaded) {
        return Demand::Met;
    }
    return details.ping_pong ? Demand::OneAtATime : details.hot_qp_queues ? Demand::Skewed : Demand::Unmet;
}

Bottleneck find_bottleneck(std::span<const ChipStatistics> nodes, Demand demand, Protocol protocol,
                           const std::optional<FabricResult>& fabric) {
    Loads links;
    Loads buses;
    Loads blocks;
    const Loads pauses = {pause_load(nodes, fabric)};
    Loads credits;
    Loads caches;
    Loads queues;
    Loads lanes;
    Loads limiters;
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
                                     {"stream_engine", node, chip.stream_engine.utilization.value()},
                                     {"doorbell", node, chip.doorbell.utilization.value()},
                                     {"timers", node, chip.timers.waiting.value()}});
        limiters.push_back(limiter_load(chip, node));
        credits.push_back({"pcie", node, chip.pcie.starved.value()});
        caches.push_back({"context_cache", node, chip.context_cache.utilization.value()});
        queues.push_back({"dma", node, chip.dma.utilization.value()});
        lanes.insert(lanes.end(), {{"tstorm", node, chip.tstorm.blocked.value()},
                                   {"ustorm", node, chip.ustorm.blocked.value()},
                                   {"cstorm", node, chip.cstorm.blocked.value()}});
        // Everything before a paused transmitter backs up, through no fault of its own.
        if (chip.mac.paused.value() < kOftenPaused) {
            queues.insert(queues.end(), {{"scheduler", node, chip.scheduler.out_of_credit.value()},
                                         {"packet_builder", node, chip.packet_builder.utilization.value()}});
            lanes.push_back({"xstorm", node, chip.xstorm.blocked.value()});
        }
    }

    // A port that only passes on what one saturated link brings is not to blame.
    const Loads ports = {switch_load(fabric, /*congested_only=*/false)};
    blocks.push_back(ports[0]);

    // A queue is also full when what drains it is saturated, so the queues come last.
    const std::pair<const Loads&, double> suspects[] = {
        {links, kSaturated}, {ports, kSaturated},    {buses, kSaturated},     {blocks, kNearSaturation},
        {limiters, kMostly}, {credits, kMostly},     {caches, kMostly},       {queues, kMostly},
        {lanes, kMostly},    {pauses, kOftenPaused}, {blocks, kBusyUnderSkew}};
    constexpr std::size_t kSuspectsByDemand[] = {10, 5, 0, 11};
    for (const auto& [loads, threshold] : std::span(suspects).first(kSuspectsByDemand[raw(demand)])) {
        if (highest(loads).load >= threshold) {
            return highest(loads);
        }
    }
    // Senders that back off from a switch leave its port idle for part of the time.
    if (Bottleneck congested = switch_load(fabric, /*congested_only=*/true);
        congested.load > 0 && demand != Demand::Met) {
        return congested;
    }
    // A FIFO that has overflowed stands idle until the driver has recovered.
    const auto overflowed =
        std::ranges::max_element(nodes, {}, [](const ChipStatistics& chip) { return chip.doorbell.dropped; });
    if (overflowed->doorbell.dropped > 0 && demand != Demand::Met) {
        return {"doorbell", static_cast<u32>(overflowed - nodes.begin()),
                overflowed->doorbell.utilization.value()};
    }
    const double tcp_threshold = demand == Demand::OneAtATime ? kMostly : kOftenClosed;
    if (protocol == Protocol::Iwarp && demand != Demand::Met && tcp_load(nodes).load >= tcp_threshold) {
        return tcp_load(nodes);
    }
    return {"workload", 0, highest(blocks).load};
}

}  // namespace stormsim
