#include "testbenches/workload/steadiness.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/statistic.h"

namespace stormsim {
namespace {

// All assumed: each keeps its error to a few percent.
constexpr int kEnoughRoundTrips = 20;
constexpr double kUnevenFinish = 1.05;
constexpr u64 kEnoughDraws = 4000;

u64 enough_messages(const WorkloadConfig& config) {
    const u64 per_qp = 4 * u64{config.qps};
    const u64 posts =
        std::max<u64>(20, config.qp_choice == Pick::RoundRobin ? per_qp : lesser(per_qp, kEnoughDraws));
    return posts * config.batch * posting_nodes(config);
}

std::optional<std::string> shortness(const WorkloadPlan& plan, const Meter& meter, Duration round_trip) {
    const WorkloadConfig& config = plan.config;
    const Volume volume = plan.volume();
    const bool fills_queues = !config.ping_pong && !is_open_loop(config);
    const u64 two_fills = fills_queues ? 2 * most_outstanding(config) * posting_nodes(config) : 0;
    const double round_trips = share_of(meter.rates().value_or(Rates{}).window, round_trip).value();
    if (meter.includes_warmup()) {
        return "the run is too short to be steady, and its rates include the warm-up; raise "
               "workload.messages";
    }
    if (volume.measured_messages() < enough_messages(config)) {
        return fmt::format(
            "the run is too short to be steady: {} messages follow the warm-up, and it takes {}; raise "
            "workload.messages",
            volume.measured_messages(), enough_messages(config));
    }
    if (round_trips < kEnoughRoundTrips) {
        // Messages move in bursts a round trip apart, and the window may hold one gap too few.
        return fmt::format(
            "the run is too short to be steady: it is measured over {:.1f} round trips, and it takes {}; "
            "raise "
            "workload.messages",
            round_trips, kEnoughRoundTrips);
    }
    if (volume.messages < two_fills) {
        return fmt::format(
            "latency is not steady: it is mostly that of the first burst of posts; raise workload.messages "
            "to {} "
            "or lower workload.{}",
            two_fills, refills_each_qp(config) ? "depth" : "outstanding");
    }
    return std::nullopt;
}

std::optional<std::string> coldness(const WorkloadPlan& plan) {
    const WorkloadConfig& config = plan.config;
    const bool misses_qps =
        config.qp_choice != Pick::RoundRobin && config.qps > 1 && !plan.flows[0].schedule.tours();
    const u64 for_regions = config.regions > 1 ? u64{config.regions} * posting_nodes(config) : 0;
    const u64 needed = std::max(misses_qps ? one_post_per_qp(config) : 0, for_regions);
    if (plan.volume().warmup_messages >= needed) {
        return std::nullopt;
    }
    return fmt::format(
        "the caches are not steady: a warm-up for this many {} takes {} messages; raise workload.warmup",
        needed == for_regions ? "regions" : "QPs", needed);
}

}  // namespace

std::vector<std::string> unsteadiness(const WorkloadPlan& plan, const Meter& meter, Duration round_trip,
                                      const std::optional<OpenLoopResult>& open_loop) {
    std::vector<std::string> lines;
    if (open_loop && open_loop->overloaded) {
        lines.push_back(
            fmt::format("the open loop is overloaded and has no steady state: a load of {:.3g} was offered "
                        "and {:.3g} carried, "
                        "and latency grows with workload.messages",
                        open_loop->offered_load, open_loop->achieved_load));
    }
    if (const double ratio = meter.rate_under_full_load(); ratio > kUnevenFinish) {
        lines.push_back(fmt::format(
            "the rates are not steady: they were {:.2f} times as high until {} ran out of messages; raise "
            "workload.messages",
            ratio, refills_each_qp(plan.config) ? "the first QP" : "posting"));
    }
    for (const std::optional<std::string>& line : {shortness(plan, meter, round_trip), coldness(plan)}) {
        if (line) {
            lines.push_back(*line);
        }
    }
    return lines;
}

}  // namespace stormsim
