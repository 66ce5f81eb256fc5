#include "testbenches/workload/workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/statistic.h"

namespace stormsim {
namespace {

// Both assumed: each keeps its error to a few percent.
constexpr int kEnoughRoundTrips = 20;
constexpr double kUnevenFinish = 1.05;

std::string describe(u32 node, const AsyncReport& report) {
    if (report.event == AsyncEvent::CqOverflow) {
        return fmt::format("node {}: CQ {} overflowed", node, raw(report.cq));
    }
    return fmt::format("node {}: QP {} received {}", node, raw(report.qp),
                       report.event == AsyncEvent::InvalidRequest
                           ? "an invalid request"
                           : "a request that it had no right to serve");
}

}  // namespace

Workload::Workload(Environment& environment, const WorkloadConfig& config, u64 seed,
                   RequestObserver* observer)
    : environment_(environment),
      config_(config),
      observer_(observer),
      plan_(config, seed),
      meter_(environment, plan_),
      buffers_(environment.memory(source_node()), environment.memory(1 - source_node()), plan_, seed,
               [this](u64 bytes) {
                   meter_.bytes_arrived(bytes);
                   requester_.check_landed();
               }),
      requester_(state()),
      receiver_(state()) {}

void Workload::set_up() {
    Verbs* const verbs[] = {&environment_.verbs(0), &environment_.verbs(1)};
    const PdNumber pds[] = {verbs[0]->allocate_pd(), verbs[1]->allocate_pd()};
    const u32 from = source_node();
    const u32 to = 1 - from;
    buffers_.source.key = verbs[from]->register_region(pds[from], buffers_.source.address,
                                                       plan_.source_bytes(), Access::RemoteRead);
    buffers_.destination.key =
        verbs[to]->register_region(pds[to], buffers_.destination.address, plan_.destination_bytes(),
                                   Access::LocalWrite | Access::RemoteWrite);

    // Twice what can be outstanding: the chip hears of polled entries late, and a flush adds its own.
    const u32 receives = config_.op == Operation::Send ? receive_depth(config_) : 0;
    const u32 qps_per_cq = divide_up(config_.qps, config_.cqs);
    for (u32 cq = 0; cq < config_.cqs; ++cq) {
        requester_.completions().add_cq(2 * qps_per_cq * (config_.depth + 1));
        receiver_.completions().add_cq(2 * qps_per_cq * (receives + 1));
        environment_.made_progress();
    }

    // A QP's rings for Reads cost memory, so they are no larger than its Reads can fill.
    const auto reads = static_cast<u8>(config_.op == Operation::Read ? lesser(config_.depth, kMostReads) : 1);
    const auto create = [&](u32 node, CqNumber cq, u32 send_depth, u32 receive_depth) {
        return verbs[node]->create_qp({.pd = pds[node],
                                       .send_cq = cq,
                                       .receive_cq = cq,
                                       .send_depth = send_depth,
                                       .receive_depth = receive_depth,
                                       .outbound_reads = reads,
                                       .inbound_reads = reads,
                                       .sges = config_.sges,
                                       .inline_bytes = static_cast<u32>(config_.inline_size.count())});
    };
    const auto connect = [&](u32 node, QpNumber qp, QpNumber peer) {
        ConnectionSettings settings = environment_.connection(node, qp, peer);
        settings.outbound_read_limit = lesser(settings.outbound_read_limit, reads);
        settings.inbound_read_limit = lesser(settings.inbound_read_limit, reads);
        verbs[node]->connect_qp(qp, settings);
    };
    for (u32 index = 0; index < config_.qps; ++index) {
        const QpNumber near = create(0, requester_.completions().cq_for(index), config_.depth, 0);
        const QpNumber far = create(1, receiver_.completions().cq_for(index), 0, receives);
        requester_.add_qp(near);
        receiver_.add_qp(far);
        connect(1, far, near);
        connect(0, near, far);
        environment_.made_progress();
    }
    is_set_up_ = true;
}

std::vector<std::string> Workload::waiting() const {
    if (!is_set_up_) {
        return {"the workload is still setting up"};
    }
    std::vector<std::string> lines;
    if (!requester_.finished()) {
        lines.push_back(requester_.waiting());
    }
    if (!receiver_.finished()) {
        lines.push_back(receiver_.waiting());
    }
    return lines;
}

WorkloadReport Workload::report() {
    WorkloadReport report{.counts = ledger_.counts(), .failures = ledger_.failures()};
    for (const u32 node : {0, 1}) {
        if (const std::optional<AsyncReport> event = environment_.verbs(node).wait_for_async_event(0ns)) {
            report.failures.push_back(describe(node, *event));
        }
    }
    if (finished() && report.failures.empty() && meter_.bytes() != plan_.total_bytes()) {
        report.failures.push_back(
            fmt::format("{} bytes were written to the destination, but the messages hold {}", meter_.bytes(),
                        plan_.total_bytes()));
    }
    if (finished() && report.failures.empty()) {
        const LatencyHistogram& latencies = requester_.latencies();
        report.rates = meter_.rates();
        report.latency = {latencies.percentile(50), latencies.percentile(99), latencies.max()};
        report.warnings = warnings();
    }
    return report;
}

std::vector<std::string> Workload::warnings() const {
    const u64 measured = plan_.messages() - plan_.warmup();
    const u64 enough = std::max<u64>(20, 4 * u64{config_.qps});
    const u64 two_fills = 2 * u64{config_.qps} * config_.depth;
    const double round_trips =
        share_of(meter_.rates().value_or(Rates{}).window, requester_.round_trip()).value();
    std::vector<std::string> lines;
    if (const double ratio = meter_.rate_under_full_load(); ratio > kUnevenFinish) {
        lines.push_back(
            fmt::format("the rates are not steady: they were {:.2f} times as high until the first QP ran "
                        "out of messages; raise workload.messages",
                        ratio));
    }
    if (meter_.includes_warmup()) {
        lines.emplace_back(
            "the run is too short to be steady, and its rates include the warm-up; raise "
            "workload.messages");
    } else if (measured < enough) {
        lines.push_back(
            fmt::format("the run is too short to be steady: {} messages follow the warm-up, and it "
                        "takes {}; raise workload.messages",
                        measured, enough));
    } else if (round_trips < kEnoughRoundTrips) {
        // Messages move in bursts a round trip apart, and the window may hold one gap too few.
        lines.push_back(
            fmt::format("the run is too short to be steady: it is measured over {:.1f} round trips, and "
                        "it takes {}; raise workload.messages",
                        round_trips, kEnoughRoundTrips));
    } else if (plan_.messages() < two_fills) {
        lines.push_back(
            fmt::format("latency is not steady: it is mostly that of the first burst of posts; "
                        "raise workload.messages to {} or lower workload.depth",
                        two_fills));
    }
    return lines;
}

}  // namespace stormsim
