#include "testbenches/system/system_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "models/base/input_error.h"
#include "testbenches/workload/message_plan.h"

namespace stormsim {
namespace {

/// What Linux sets aside for headers: GRH, UDP, BTH, XRC and atomic extensions, and the ICRC.
constexpr Bytes kHeaderAllowance = 96_B;

Bytes largest_path_mtu(const LinkConfig& link) {
    return std::min(Bytes(std::bit_floor((link.mtu - kHeaderAllowance).count())), 4_KiB);
}

Duration round_trip(const SystemConfig& config) {
    return 2 * config.link.delay + config.nodes[0].chip.mac.latency + config.nodes[1].chip.mac.latency;
}

/// What can still arrive after the decision to pause: a round trip, and a frame under way at each end.
Bytes pause_headroom(const SystemConfig& config) {
    const double in_flight =
        in_seconds(round_trip(config)) * static_cast<double>(config.link.rate.count()) / 8;
    return Bytes(static_cast<u64>(in_flight)) + (path_mtu(config) + kHeaderAllowance) * 3;
}

}  // namespace

std::vector<std::string> validate(const SystemConfig& config) {
    if (path_mtu(config) > largest_path_mtu(config.link)) {
        throw InputError(fmt::format("roce.path_mtu: {} bytes needs a link.mtu of at least {}, and it is {}",
                                     path_mtu(config).count(), (path_mtu(config) + kHeaderAllowance).count(),
                                     config.link.mtu.count()));
    }
    const MessagePlan plan(config.workload, config.seed);

    std::vector<std::string> warnings;
    for (u32 node = 0; node < kNodes; ++node) {
        const Bytes size = config.nodes[node].chip.rx_buffer.size;
        if (size < pause_headroom(config)) {
            warnings.push_back(fmt::format(
                "node {}: rx_buffer.size is {} bytes, but {} can arrive after a pause at this link.rate and "
                "link.delay, so frames may be dropped",
                node, size.count(), pause_headroom(config).count()));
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
