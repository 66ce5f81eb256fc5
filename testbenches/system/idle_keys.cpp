#include "testbenches/system/idle_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace stormsim {
namespace {

template <class Group>
void add_changed(const char* prefix, const Group& group, std::vector<std::string>& keys) {
    reflect::for_each_member<Group>([&](const char* name, auto member, const auto&... /*details*/) {
        const std::string key = fmt::format("{}.{}", prefix, name);
        if (group.*member != Group{}.*member && std::ranges::count(keys, key) == 0) {
            keys.push_back(key);
        }
    });
}

void add_warning(const std::vector<std::string>& keys, const char* condition,
                 std::vector<std::string>& lines) {
    if (!keys.empty()) {
        lines.push_back(fmt::format("{} {} no effect unless {}", fmt::join(keys, ", "),
                                    keys.size() == 1 ? "has" : "have", condition));
    }
}

std::vector<std::string> keys_of_the_other_protocol(const SystemConfig& config) {
    std::vector<std::string> keys;
    if (config.protocol == Protocol::Iwarp) {
        add_changed("roce", config.roce, keys);
        for (const NodeConfig& node : config.nodes) {
            add_changed("dcqcn", node.chip.dcqcn, keys);
        }
        return keys;
    }
    add_changed("tcp", config.tcp, keys);
    add_changed("iwarp", config.iwarp, keys);
    for (const NodeConfig& node : config.nodes) {
        add_changed("stream_engine", node.chip.stream_engine, keys);
    }
    return keys;
}

void add_dcqcn_warnings(const SystemConfig& config, std::vector<std::string>& lines) {
    const auto enabled =
        std::ranges::count_if(config.nodes, [](const NodeConfig& node) { return node.chip.dcqcn.enabled; });
    std::vector<std::string> keys;
    for (const NodeConfig& node : config.nodes) {
        add_changed("dcqcn", node.chip.dcqcn, keys);
    }
    if (enabled == 0) {
        add_warning(keys, "dcqcn.enabled is true", lines);
    } else if (config.roce.service == RoceService::Ud && config.workload.script.empty()) {
        add_warning(keys, "roce.service is rc, uc or xrc", lines);
    } else if (enabled == 1) {
        add_warning({"dcqcn.enabled"}, "a sender and its receiver both have it", lines);
    } else if (!config.fabric.is_switched() || !config.fabric.switches.ecn) {
        add_warning({"dcqcn.enabled"}, "a switch marks packets: see fabric.topology and fabric.switch.ecn",
                    lines);
    }
}

void add_moderation_warnings(const SystemConfig& config, std::vector<std::string>& lines) {
    std::vector<std::string> keys;
    bool counts_without_time = false;
    for (const NodeConfig& node : config.nodes) {
        const auto& interrupts = node.chip.interrupts;
        // i40iw's driver and the connection manager take interrupts of their own.
        if (node.personality != Personality::I40iw &&
            !(config.protocol == Protocol::Roce && config.roce.connection_manager)) {
            add_changed("interrupts", interrupts, keys);
        }
        counts_without_time |= interrupts.moderation_count > 1 && interrupts.moderation_time == 0s;
    }
    // A script arms its CQs itself.
    if (config.workload.notification == Notification::Polling && config.workload.script.empty()) {
        add_warning(keys, "workload.notification is interrupts", lines);
    }
    if (counts_without_time) {
        add_warning({"interrupts.moderation_count"}, "interrupts.moderation_time is above 0", lines);
    }
}

void add_timing_warnings(const SystemConfig& config, std::vector<std::string>& lines) {
    std::vector<std::string> keys;
    if (!config.timing.is_loose()) {
        add_changed("timing", config.timing, keys);
        return add_warning(keys, "timing.mode is loose", lines);
    }
    for (const NodeConfig& node : config.nodes) {
        const PcieConfig& pcie = node.chip.pcie;
        add_changed("pcie",
                    PcieConfig{.gen = pcie.gen, .lanes = pcie.lanes, .read_latency = pcie.read_latency},
                    keys);
        add_changed("storm", StormConfig{.clock = node.chip.storm.clock}, keys);
    }
    add_warning(keys, "timing.mode is approximate", lines);
}

}  // namespace

std::vector<std::string> idle_keys(const SystemConfig& config) {
    const SystemConfig usual;
    const bool iwarp = config.protocol == Protocol::Iwarp;
    const TcpConfig& tcp = config.tcp;
    const auto on_any_node = [&](auto test) { return std::ranges::any_of(config.nodes, test); };
    const auto has = [&](Personality personality) {
        return on_any_node([personality](const NodeConfig& node) { return node.personality == personality; });
    };
    const bool has_everest = has(Personality::Everest);
    const bool has_i40iw = has(Personality::I40iw);
    const std::pair<bool, const char*> cases[] = {
        {config.link.reorder_delay != usual.link.reorder_delay && config.link.reorder == 0,
         "link.reorder_delay has no effect unless link.reorder is above 0"},
        {!(iwarp && tcp.nagle) && on_any_node([](const NodeConfig& node) {
             return node.chip.packet_builder.held_segments != PacketBuilderConfig{}.held_segments;
         }),
         "packet_builder.held_segments has no effect without iWARP and tcp.nagle"},
        {!iwarp && !config.roce.connection_manager &&
             (config.roce.cm_timeout != usual.roce.cm_timeout ||
              config.roce.cm_retries != usual.roce.cm_retries),
         "roce.cm_timeout and roce.cm_retries have no effect without roce.connection_manager"},
        {iwarp && !tcp.window_scale && tcp.window != usual.tcp.window && tcp.window > 64_KiB,
         "tcp.window has no effect above 65,535 bytes without tcp.window_scale"},
        {iwarp && tcp.keep_alive == 0s &&
             (tcp.keep_alive_interval != usual.tcp.keep_alive_interval ||
              tcp.keep_alive_probes != usual.tcp.keep_alive_probes),
         "tcp.keep_alive_interval and tcp.keep_alive_probes have no effect unless tcp.keep_alive is above 0"},
        {iwarp && config.iwarp.mpa_revision == 1 && config.iwarp.peer_to_peer != usual.iwarp.peer_to_peer &&
             config.iwarp.peer_to_peer != Rtr::None,
         "iwarp.peer_to_peer has no effect unless iwarp.mpa_revision is 2"},
        {iwarp && config.iwarp.terminate_codes == TerminateCodes::Vendor && !has_everest && !has_i40iw,
         "iwarp.terminate_codes has no effect unless a personality is everest or i40iw"},
        {iwarp && has_i40iw && tcp.sack != usual.tcp.sack,
         "tcp.sack has no effect with i40iw, which never offers SACK"},
        {!has(Personality::Qed) && on_any_node([](const NodeConfig& node) {
             return node.host.direct_packets != DirectPackets::Off;
         }),
         "host.direct_packets has no effect unless a personality is qed"},
        {iwarp && on_any_node([](const NodeConfig& node) {
             return node.host.direct_packets == DirectPackets::Enhanced;
         }),
         "host.direct_packets=enhanced has no effect unless protocol is roce"},
        {!has_i40iw && on_any_node([](const NodeConfig& node) { return node.i40iw.skip_doorbells; }),
         "i40iw.skip_doorbells has no effect unless a personality is i40iw"}};

    std::vector<std::string> lines;
    add_warning(keys_of_the_other_protocol(config), iwarp ? "protocol is roce" : "protocol is iwarp", lines);
    if (!has_everest) {
        std::vector<std::string> keys;
        for (const NodeConfig& node : config.nodes) {
            add_changed("everest", node.everest, keys);
        }
        add_warning(keys, "a personality is everest", lines);
    }
    if (!iwarp) {
        add_dcqcn_warnings(config, lines);
    }
    add_moderation_warnings(config, lines);
    add_timing_warnings(config, lines);
    for (const auto& [applies, line] : cases) {
        if (applies) {
            lines.emplace_back(line);
        }
    }
    return lines;
}

}  // namespace stormsim
