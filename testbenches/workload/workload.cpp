#include "testbenches/workload/workload.h"

#include <algorithm>

#include "models/base/statistic.h"
#include "testbenches/workload/set_up.h"
#include "testbenches/workload/spread.h"
#include "testbenches/workload/steadiness.h"

namespace stormsim {
namespace {

/// A queue this full has no steady state, though a short run may not show it.
bool asks_more_than_the_link(const WorkloadConfig& config, const FlowPlan& flow) {
    constexpr double kRounding = 1e-9;
    const double reads = fetching_share(config);
    const double sharing = config.pattern == Pattern::Incast ? posting_nodes(config) : 1;
    const bool both_ways = config.bidirectional || config.pattern > Pattern::Incast;
    const double load =
        sharing * flow.link_seconds / flow.gap_seconds * (both_ways ? 1 : std::max(reads, 1 - reads));
    return load > (config.open_loop.arrivals == Spacing::Poisson ? 1 - kRounding : 1 + kRounding);
}

}  // namespace

Workload::Workload(Environment& environment, const WorkloadPlan& plan, RequestObserver* observer)
    : state_(environment, plan, observer) {
    nodes_.reserve(plan.config.nodes);
    for (u32 node = 0; node < plan.config.nodes; ++node) {
        nodes_.emplace_back(state_, node);
    }
}

bool Workload::finished() const { return std::ranges::all_of(nodes_, &NodeSoftware::finished); }

void Workload::set_up() {
    set_up_nodes(state_, nodes_);
    is_set_up_ = true;
    state_.meter.start();
    for (const std::unique_ptr<ArrivalProcess>& arrivals : state_.arrivals) {
        if (arrivals) {
            arrivals->start(state_.environment.now());
        }
    }
}

std::vector<std::string> Workload::waiting() const {
    if (!is_set_up_) {
        return {"the workload is still setting up"};
    }
    std::vector<std::string> lines;
    for (const NodeSoftware& node : nodes_) {
        std::ranges::move(node.waiting(), std::back_inserter(lines));
    }
    return lines;
}

WorkloadReport Workload::report() {
    Ledger& ledger = state_.ledger;
    ledger.take_events(state_.environment, state_.config.nodes);
    std::vector<std::string> losses;
    if (finished() && !state_.deliveries) {
        ledger.check_total(state_.landings.bytes(), state_.plan.volume().bytes);
    } else if (finished() && !ledger.broken()) {
        state_.deliveries->conclude(losses);
    }
    WorkloadReport report{.counts = ledger.counts(), .failures = ledger.failures()};
    if (finished() && report.failures.empty()) {
        report.rates = state_.meter.rates();
        report.latency = part("", std::nullopt, std::nullopt).latency;
        report.details = details();
        if (state_.environment.is_timed()) {
            report.warnings =
                unsteadiness(state_.plan, state_.meter, requester(0).round_trip(), report.details.open_loop);
        }
        report.warnings.insert(report.warnings.begin(), losses.begin(), losses.end());
    }
    return report;
}

TrafficPart Workload::part(std::string name, std::optional<u32> node,
                           std::optional<WorkloadOp> operation) const {
    TrafficPart part{.name = std::move(name), .rates = node ? state_.meter.rates(*node) : std::nullopt};
    LatencyHistogram latencies;
    for (u32 poster = 0; poster < state_.plan.flows.size(); ++poster) {
        for (const WorkloadOp posted : kAllOperations) {
            if (node.value_or(poster) == poster && operation.value_or(posted) == posted) {
                const Requester::Tally& tally = requester(poster).tally(posted);
                part.messages += tally.messages;
                part.payload_bytes += tally.payload_bytes;
                latencies += tally.latencies;
            }
        }
    }
    part.latency = latencies.summary();
    return part;
}

WorkloadDetails Workload::details() const {
    const WorkloadConfig& config = state_.config;
    WorkloadDetails details;
    for (const WorkloadOp operation : kAllOperations) {
        if (is_mix(config) && operation_share(config, operation) > 0) {
            details.operations.push_back(part(kOperationKeys[raw(operation)], std::nullopt, operation));
        }
    }
    if (config.bidirectional) {
        details.directions = {part("from_node_0", 0, std::nullopt), part("from_node_1", 1, std::nullopt)};
    }
    if (config.pattern != Pattern::Pair) {
        details.flow_goodput = goodput_spread(state_.meter.goodput_of_flows());
    }
    if (state_.deliveries) {
        details.lost_messages = state_.deliveries->lost();
    }
    if (const auto round_trip = state_.rally ? state_.rally->round_trips().summary() : std::nullopt) {
        details.ping_pong = PingPongResult{.round_trip = *round_trip, .halves = !config.op.fetches()};
    }
    if (is_open_loop(config)) {
        details.open_loop = open_loop();
    }
    details.hot_qp_queues = config.qp_choice == Pick::Zipf && !config.ping_pong && hot_qp_queues();
    return details;
}

/// Compares what the limits let the first poster have outstanding with what Little's law asks for at its
/// rate.
bool Workload::hot_qp_queues() const {
    constexpr double kFarMore = 3;  // Assumed
    const PostSchedule& schedule = state_.plan.flows[0].schedule;
    u64 hottest = 0;
    for (u32 qp = 0; qp < state_.config.qps; ++qp) {
        hottest = std::max(hottest, schedule.quota(qp));
    }
    const double allowed = std::min(state_.config.depth / share_of(hottest, schedule.messages()).value(),
                                    static_cast<double>(most_outstanding(state_.config)));
    const double per_second = state_.meter.rates(0).value_or(Rates{}).message_rate_mpps * 1e6;
    return allowed > kFarMore * per_second * in_seconds(requester(0).round_trip());
}

OpenLoopResult Workload::open_loop() const {
    OpenLoopResult result;
    const auto nodes = static_cast<double>(state_.plan.flows.size());
    for (u32 node = 0; node < state_.plan.flows.size(); ++node) {
        const FlowPlan& flow = state_.plan.flows[node];
        const ArrivalProcess& arrivals = *state_.arrivals[node];
        const double offered = arrivals.offered_rate();
        const double achieved = state_.meter.rates(node).value_or(Rates{}).message_rate_mpps * 1e6;
        result.offered_gbps +=
            offered * share_of(flow.volume.measured_bytes(), flow.volume.measured_messages()).value() * 8 /
            1e9;
        result.offered_mpps += offered / 1e6;
        result.offered_load += offered * flow.link_seconds / nodes;
        result.achieved_load += achieved * flow.link_seconds / nodes;
        result.overloaded = result.overloaded || asks_more_than_the_link(state_.config, flow) ||
                            arrivals.fell_behind(requester(node).round_trip());
    }
    return result;
}

}  // namespace stormsim
