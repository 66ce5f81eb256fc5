#include "testbenches/workload/workload_plan.h"

#include <fmt/core.h>

#include "models/base/input_error.h"
#include "testbenches/workload/workload_checks.h"

namespace stormsim {
namespace {

/// Far within the hundred days that a Duration holds.
constexpr double kLongestOpenLoopSeconds = 100'000;

void plan_arrivals(FlowPlan& flow, const OpenLoopConfig& offer, BitRate link_rate) {
    const auto messages = static_cast<double>(flow.volume.measured_messages());
    const auto seconds_each = [&](double bytes, BitRate rate) {
        return bytes * 8 / static_cast<double>(rate.count()) / messages;
    };
    flow.link_seconds = seconds_each(flow.volume.measured_wire_bytes, link_rate);
    if (offer.load) {
        flow.gap_seconds = flow.link_seconds / *offer.load;
    } else if (offer.message_rate) {
        flow.gap_seconds = 1 / static_cast<double>(*offer.message_rate);
    } else if (offer.data_rate) {
        flow.gap_seconds = seconds_each(static_cast<double>(flow.volume.measured_bytes()), *offer.data_rate);
    }
    if (flow.gap_seconds == 0) {
        throw InputError(
            "workload.open_loop.data_rate: empty messages have none; give a message_rate or a load");
    }
    if (const double seconds = flow.gap_seconds * static_cast<double>(flow.volume.messages);
        seconds > kLongestOpenLoopSeconds) {
        throw InputError(
            fmt::format("workload.messages: at the rate of workload.open_loop they take {:.0f} s, above the "
                        "limit of {} s",
                        seconds, kLongestOpenLoopSeconds));
    }
}

}  // namespace

WorkloadPlan::WorkloadPlan(WorkloadConfig settings, u64 run_seed, BitRate link_rate,
                           const Segmentation& segmentation)
    : config(std::move(settings)),
      seed(run_seed),
      sends_await_receives(segmentation.protocol == Protocol::Iwarp && !config.receive_depth &&
                           operation_share(config, Operation::Send) > 0) {
    const SizeDistribution sizes =
        config.size_cdf.empty() ? SizeDistribution(config.size) : SizeDistribution::read(config.size_cdf);
    check_workload(config, sizes);
    if (segmentation.protocol == Protocol::Iwarp) {
        check_for_iwarp(config);
    }
    u64 buffer_bytes = 0;
    for (u32 node = 0; node < posting_nodes(config); ++node) {
        FlowPlan& flow = flows.emplace_back(FlowPlan{.schedule = PostSchedule(config, seed, node)});
        for (const Operation operation : kAllOperations) {
            if (operation_share(config, operation) > 0) {
                const MessagePlan& plan = flow.operations[raw(operation)].emplace(
                    config, seed, flow.schedule, operation, sizes, segmentation);
                flow.volume += plan.volume();
                buffer_bytes += plan.destination_bytes();
            }
        }
        if (is_open_loop(config)) {
            plan_arrivals(flow, config.open_loop, link_rate);
        }
    }
    check_registered_memory(config, buffer_bytes);
}

Volume WorkloadPlan::volume() const {
    Volume sum;
    for (const FlowPlan& flow : flows) {
        sum += flow.volume;
    }
    return sum;
}

}  // namespace stormsim
