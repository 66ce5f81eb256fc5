#include "testbenches/system/system_config.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/input_error.h"
#include "models/hsi/object_control.h"
#include "models/wire/frame.h"
#include "models/wire/segment.h"
#include "testbenches/system/flow_planning.h"
#include "testbenches/system/idle_keys.h"
#include "testbenches/system/personality_limits.h"
#include "testbenches/system/system_topology.h"
#include "testbenches/workload/workload_checks.h"
#include "testbenches/workload/workload_plan.h"
#include "tlm/config/pause_headroom.h"
#include "tlm/network/routes.h"

namespace stormsim {
namespace {

Bytes largest_path_mtu(const LinkConfig& link) {
    return Bytes(path_mtu_for(static_cast<u32>(link.mtu.count())));
}

Duration round_trip(const SystemConfig& config) {
    Duration one_way = config.link.delay;
    if (config.fabric.is_switched()) {
        const Routes routes(load_topology(config.fabric, config.link).topology);
        one_way = {};
        for (u32 node = 1; node < routes.topology().hosts; ++node) {
            if (routes.joins(0, node)) {
                one_way = std::max(one_way, routes.ideal_path(0, node, config.fabric.switches.latency).delay);
            }
        }
    }
    return 2 * one_way + config.nodes[0].chip.mac.latency + config.nodes[1].chip.mac.latency;
}

void check_paths(const SystemConfig& config, const Topology& topology, const WorkloadPlan& plan) {
    const Routes routes(topology);
    const auto rate_of = [&](u32 node) {
        return host_link(topology, node, config.link, config.fabric.switches).rate;
    };
    for (const FlowPlan& flow : plan.flows) {
        for (const u32 peer : flow.peers) {
            if (!routes.joins(flow.node, peer)) {
                throw InputError(
                    fmt::format("fabric.topology_file: no path joins nodes {} and {}", flow.node, peer));
            }
        }
        if (is_open_loop(plan.config) && rate_of(flow.node) != rate_of(0)) {
            throw InputError(
                fmt::format("workload.open_loop: nodes 0 and {} have links of different rates, "
                            "so a load has no one meaning",
                            flow.node));
        }
    }
}

/// The tags of these caches are allocated at the start, and take about 3 GB at either limit.
void check_cache_sizes(const SystemConfig& config) {
    constexpr u64 kMostGibibytes = 64;
    constexpr u64 kMostDescriptors = 1U << 29U;
    u64 bytes = 0;
    u64 descriptors = 0;
    for (const NodeConfig& node : config.nodes) {
        bytes += node.chip.hmc.cache_size.count();
        descriptors += node.chip.hmc.descriptor_entries;
    }
    if (bytes > kMostGibibytes << 30U) {
        throw InputError(fmt::format("hmc.cache_size: the sum over all nodes is above the limit of {} GiB",
                                     kMostGibibytes));
    }
    if (descriptors > kMostDescriptors) {
        throw InputError(fmt::format(
            "hmc.descriptor_entries: the sum over all nodes is above the limit of {}", kMostDescriptors));
    }
}

void check_roce(const SystemConfig& config, std::vector<std::string>& warnings) {
    if (path_mtu(config) > largest_path_mtu(config.link)) {
        throw InputError(fmt::format("roce.path_mtu: {} bytes is too large; a link.mtu of {} allows {}",
                                     path_mtu(config).count(), config.link.mtu.count(),
                                     largest_path_mtu(config.link).count()));
    }
    if (!is_reliable(config.roce.service) && config.workload.script.empty()) {
        if (config.link.reorder > 0 || config.link.duplicate > 0) {
            throw InputError(
                "roce.service: a workload of uc or ud cannot account for its messages under link.reorder or "
                "link.duplicate; a script can");
        }
        if (config.workload.ping_pong && config.link.loss > 0) {
            throw InputError(
                "workload.ping_pong: with a roce.service of uc or ud, any link.loss would end it");
        }
    } else if (config.roce.ack_timeout < round_trip(config)) {
        warnings.emplace_back(
            "roce.ack_timeout is below the link's round trip, so requests will be repeated");
    }
}

void check_iwarp(const SystemConfig& config, std::vector<std::string>& warnings) {
    const TcpConfig& tcp = config.tcp;
    if (tcp.min_rto > tcp.max_rto) {
        throw InputError("tcp.min_rto: it is above tcp.max_rto");
    }
    if (config.workload.bidirectional && config.workload.qp_choice != Pick::RoundRobin &&
        !either_may_send_first(config)) {
        throw InputError(
            "workload.qp_choice: node 1 could wait for ever on a QP that node 0 has not used; "
            "workload.bidirectional takes round_robin, or iwarp.peer_to_peer with an iwarp.mpa_revision of "
            "2");
    }
    if (std::min(tcp.initial_rto, tcp.max_rto) < round_trip(config)) {
        warnings.emplace_back(
            "tcp.initial_rto or tcp.max_rto is below the link's round trip, so segments will be repeated");
    }
    if (!tcp.ack_on_push && tcp.ack_interval > 1 && tcp.min_rto <= tcp.ack_delay) {
        warnings.emplace_back("tcp.min_rto is not above tcp.ack_delay, so segments will be repeated");
    }
}

}  // namespace

u32 node_count(const SystemConfig& config) {
    const FabricConfig& fabric = config.fabric;
    const bool from_file = !fabric.topology_file.empty();
    const u32 count = from_file              ? load_topology(fabric, config.link).topology.hosts
                      : fabric.is_switched() ? fabric.nodes
                                             : kNodes;
    if (count < kNodes || count > kMostNodes) {
        throw InputError(fmt::format("fabric.{}: a system has from {} to {} nodes, not {}",
                                     from_file ? "topology_file" : "nodes", kNodes, kMostNodes, count));
    }
    return count;
}

SystemConfig fitted(SystemConfig config) {
    const u32 count = node_count(config);
    config.nodes.resize(count, NodeConfig(config.nodes.back()));
    fit_workload(config.workload, count,
                 config.protocol == Protocol::Roce ? config.roce.service : RoceService::Rc);
    return config;
}

LinkConfig link_of(const SystemConfig& config, u32 node) {
    return host_link(load_topology(config.fabric, config.link).topology, node, config.link,
                     config.fabric.switches);
}

WorkloadPlan plan_workload(const SystemConfig& config) {
    if (!config.workload.flow_file.empty()) {
        return plan_flows(config);
    }
    return {config.workload, config.seed, link_of(config, 0).rate, segmentation_of(config)};
}

std::vector<std::string> validate(const SystemConfig& config) {
    const SystemConfig whole = fitted(config);
    return validate(whole, plan_workload(whole));
}

std::vector<std::string> validate(const SystemConfig& config, const WorkloadPlan& plan) {
    check_personalities(config, plan);
    check_cache_sizes(config);
    std::vector<std::string> warnings = idle_settings(config.workload);
    std::ranges::copy(plan.warnings, std::back_inserter(warnings));
    std::ranges::move(idle_keys(config), std::back_inserter(warnings));
    const LoadedTopology fabric = topology_of(config);
    check_switch_buffers(fabric.topology, config.fabric.switches, config.link);
    std::ranges::copy(fabric.warnings, std::back_inserter(warnings));
    if (!config.fabric.topology_file.empty()) {
        check_paths(config, fabric.topology, plan);
    }
    u32 short_of_headroom = 0;
    for (u32 node = 0; node < config.nodes.size(); ++node) {
        const HostConfig& host = config.nodes[node].host;
        if (host.page_list_levels == 2 && host.page_size.count() > 1U << kLargestLeafPageLog2) {
            throw InputError(fmt::format(
                "host.page_list_levels: 2, on node {}, takes a host.page_size of at most 2MiB", node));
        }
        const Bytes size = config.nodes[node].chip.rx_buffer.size;
        const Bytes headroom =
            pause_headroom(config.nodes[node].chip.mac,
                           host_link(fabric.topology, node, config.link, config.fabric.switches));
        if (size <= headroom && short_of_headroom++ < kNodes) {
            warnings.push_back(fmt::format(
                "node {}: rx_buffer.size is {} bytes, but {} can arrive after a pause at this link.rate and "
                "link.delay, so frames may be dropped",
                node, size.count(), headroom.count()));
        }
    }
    (config.protocol == Protocol::Roce ? check_roce : check_iwarp)(config, warnings);
    return warnings;
}

Bytes path_mtu(const SystemConfig& config) {
    return config.roce.path_mtu.value_or(largest_path_mtu(config.link));
}

Segmentation segmentation_of(const SystemConfig& config) {
    constexpr u32 kEthernetHeaderBytes = 14;
    constexpr u32 kVlanTagBytes = 4;
    constexpr u32 kAddedByIpv6 = 20;
    if (config.protocol == Protocol::Roce) {
        return {.path_mtu = path_mtu(config),
                .added_header_bytes = (config.ip.version == IpVersion::V6 ? kAddedByIpv6 : 0) +
                                      (config.ip.vlan != 0 ? kVlanTagBytes : 0),
                .service = config.roce.service};
    }
    const auto mtu = static_cast<u32>(config.link.mtu.count());
    const u32 mss = mss_for(mtu, config.ip.version == IpVersion::V4) -
                    (config.tcp.timestamps ? kTimestampOptionBytes : 0);
    return {.protocol = Protocol::Iwarp,
            .mss = mss,
            .mulpdu = config.iwarp.mulpdu ? static_cast<u32>(config.iwarp.mulpdu->count())
                                          : mulpdu_for(mss, config.iwarp.markers),
            .header_bytes = kEthernetHeaderBytes + (config.ip.vlan != 0 ? kVlanTagBytes : 0) + mtu - mss,
            .markers = config.iwarp.markers};
}

bool either_may_send_first(const SystemConfig& config) {
    return config.protocol == Protocol::Roce ||
           (config.iwarp.mpa_revision == 2 && config.iwarp.peer_to_peer != Rtr::None);
}

Duration longest_tcp_silence(const SystemConfig& config) {
    const TcpConfig& tcp = config.tcp;
    return (tcp.retries + 1) * (std::max(tcp.initial_rto, tcp.max_rto) + round_trip(config)) + tcp.ack_delay +
           2 * tcp.close_timeout;
}

Duration longest_transit(const SystemConfig& config) {
    // Eight times the default buffer of a switch. Assumed.
    constexpr double kBacklogBits = 8 * 96e6;
    const double seconds = kBacklogBits / static_cast<double>(link_of(config, 0).rate.count());
    Duration slowest_host{};
    for (const NodeConfig& node : config.nodes) {
        slowest_host = std::max(
            slowest_host, node.chip.pcie.read_latency + node.host.poll_latency + node.host.interrupt_latency);
    }
    return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds)) +
           2 * round_trip(config) + 100 * slowest_host;
}

Duration stall_limit(const SystemConfig& config) {
    const RoceConfig& roce = config.roce;
    const std::chrono::microseconds rnr_delay(
        rnr_delay_microseconds(rnr_nak(static_cast<u8>(roce.rnr_timer))));
    // The timeout may be rounded up to twice itself.
    const Duration connecting =
        roce.connection_manager ? (roce.cm_retries + 1) * 2 * std::max<Duration>(roce.cm_timeout, 4us) : 0ns;
    const Duration retrying = config.protocol == Protocol::Iwarp
                                  ? longest_tcp_silence(config)
                                  : connecting +
                                        (roce.retries + 1) * (roce.ack_timeout + round_trip(config)) +
                                        (roce.rnr_retries + 1) * (rnr_delay + round_trip(config));
    Duration host_delays{};
    for (const NodeConfig& node : config.nodes) {
        host_delays += node.chip.pcie.read_latency + node.host.poll_latency + node.host.interrupt_latency;
    }
    return config.limits.stall.value_or(4 * retrying + 1000 * host_delays + 100ms +
                                        (config.link.reorder > 0 ? 4 * config.link.reorder_delay : 0ns));
}

}  // namespace stormsim
