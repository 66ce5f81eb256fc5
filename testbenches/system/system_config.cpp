#include "testbenches/system/system_config.h"

#include <fmt/core.h>

#include "models/base/input_error.h"
#include "models/wire/frame.h"
#include "testbenches/workload/workload_checks.h"
#include "testbenches/workload/workload_plan.h"
#include "tlm/config/pause_headroom.h"

namespace stormsim {
namespace {

Bytes largest_path_mtu(const LinkConfig& link) {
    return Bytes(path_mtu_for(static_cast<u32>(link.mtu.count())));
}

Duration round_trip(const SystemConfig& config) {
    return 2 * config.link.delay + config.nodes[0].chip.mac.latency + config.nodes[1].chip.mac.latency;
}

}  // namespace

std::vector<std::string> validate(const SystemConfig& config) {
    return validate(config, WorkloadPlan(config.workload, config.seed, config.link.rate, path_mtu(config)));
}

std::vector<std::string> validate(const SystemConfig& config, const WorkloadPlan& plan) {
    if (path_mtu(config) > largest_path_mtu(config.link)) {
        throw InputError(fmt::format("roce.path_mtu: {} bytes is too large; a link.mtu of {} allows {}",
                                     path_mtu(config).count(), config.link.mtu.count(),
                                     largest_path_mtu(config.link).count()));
    }

    std::vector<std::string> warnings = idle_settings(plan.config);
    for (u32 node = 0; node < kNodes; ++node) {
        const Bytes size = config.nodes[node].chip.rx_buffer.size;
        const Bytes headroom = pause_headroom(config.nodes[node].chip.mac, config.link);
        if (size <= headroom) {
            warnings.push_back(fmt::format(
                "node {}: rx_buffer.size is {} bytes, but {} can arrive after a pause at this link.rate and "
                "link.delay, so frames may be dropped",
                node, size.count(), headroom.count()));
        }
    }
    if (config.roce.ack_timeout < round_trip(config)) {
        warnings.emplace_back(
            "roce.ack_timeout is below the link's round trip, so requests will be repeated");
    }
    return warnings;
}

Bytes path_mtu(const SystemConfig& config) {
    return config.roce.path_mtu.value_or(largest_path_mtu(config.link));
}

Duration stall_limit(const SystemConfig& config) {
    const RoceConfig& roce = config.roce;
    const std::chrono::microseconds rnr_delay(
        rnr_delay_microseconds(rnr_nak(static_cast<u8>(roce.rnr_timer))));
    const Duration retrying = (roce.retries + 1) * (roce.ack_timeout + round_trip(config)) +
                              (roce.rnr_retries + 1) * (rnr_delay + round_trip(config));
    Duration host_delays{};
    for (const NodeConfig& node : config.nodes) {
        host_delays += node.chip.pcie.read_latency + node.host.poll_latency + node.host.interrupt_latency;
    }
    return config.limits.stall.value_or(4 * retrying + 1000 * host_delays + 100ms);
}

}  // namespace stormsim
