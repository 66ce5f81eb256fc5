#include "testbenches/topology/load_topology.h"

#include <fmt/format.h>

#include "models/base/input_error.h"
#include "testbenches/topology/topology_file.h"
#include "tlm/network/shared_buffer.h"

namespace stormsim {
namespace {

void check_fabric_keys(const FabricConfig& fabric) {
    const bool has_file = !fabric.topology_file.empty();
    if (fabric.topology == TopologyKind::File && !has_file) {
        throw InputError("fabric.topology: file needs a fabric.topology_file");
    }
    if (has_file && (fabric.topology == TopologyKind::Star || fabric.topology == TopologyKind::LeafSpine)) {
        throw InputError("fabric.topology_file: fabric.topology asks for a generated topology; set only one");
    }
    if (const SwitchConfig& switches = fabric.switches;
        switches.ecn && switches.ecn_kmin > switches.ecn_kmax) {
        throw InputError(fmt::format("fabric.switch.ecn_kmin: {} bytes is above fabric.switch.ecn_kmax, {}",
                                     switches.ecn_kmin.count(), switches.ecn_kmax.count()));
    }
}

/// Keys that were changed in vain, as a sweep over one would look like a finding.
std::vector<std::string> idle_fabric_keys(const FabricConfig& fabric, const LinkConfig& link,
                                          const Topology& topology) {
    const FabricConfig usual;
    const SwitchConfig& switches = fabric.switches;
    bool switches_changed = false;
    reflect::for_each_member<SwitchConfig>(
        [&](const char* /*name*/, auto member, const auto&... /*details*/) {
            switches_changed = switches_changed || switches.*member != usual.switches.*member;
        });
    const bool has_file = !fabric.topology_file.empty();
    const std::pair<bool, const char*> cases[] = {
        {topology.switches == 0 && switches_changed,
         "the keys of fabric.switch have no effect without a switch; set fabric.topology"},
        {fabric.topology != TopologyKind::LeafSpine &&
             (fabric.leaves != usual.leaves || fabric.spines != usual.spines || fabric.uplink_rate),
         "fabric.leaves, fabric.spines and fabric.uplink_rate have no effect unless fabric.topology is "
         "leaf_spine"},
        {has_file && fabric.nodes != usual.nodes && fabric.nodes != topology.hosts,
         "fabric.nodes has no effect with a fabric.topology_file"},
        {has_file && (link.rate != LinkConfig{}.rate || link.delay != LinkConfig{}.delay),
         "link.rate and link.delay have no effect with a fabric.topology_file, which gives each link's"},
        {!switches.ecn &&
             (switches.ecn_kmin != usual.switches.ecn_kmin || switches.ecn_kmax != usual.switches.ecn_kmax ||
              switches.ecn_pmax != usual.switches.ecn_pmax),
         "fabric.switch.ecn_kmin, ecn_kmax and ecn_pmax have no effect unless fabric.switch.ecn is true"}};
    std::vector<std::string> lines;
    for (const auto& [applies, line] : cases) {
        if (applies) {
            lines.emplace_back(line);
        }
    }
    return lines;
}

/// A run asks for its topology a dozen times.
LoadedTopology parsed_once(InputFile file) {
    thread_local LoadedTopology latest;
    if (!latest.file || latest.file->path != file.path || latest.file->contents != file.contents) {
        LoadedTopology next;
        next.topology = parse_topology(file.contents, file.path.string(), next.warnings);
        next.file = std::move(file);
        latest = std::move(next);
    }
    return latest;
}

}  // namespace

LoadedTopology load_topology(const FabricConfig& fabric, const LinkConfig& link) {
    check_fabric_keys(fabric);
    LoadedTopology loaded;
    if (fabric.topology_file.empty()) {
        loaded.topology = generate_topology(fabric, link);
    } else {
        loaded = parsed_once(InputFile::read(fabric.topology_file, kLargestTopologyFile));
        for (Cable& cable : loaded.topology.cables) {
            cable.loss += link.loss * (1 - cable.loss);
        }
    }
    for (std::string& line : idle_fabric_keys(fabric, link, loaded.topology)) {
        loaded.warnings.push_back(std::move(line));
    }
    return loaded;
}

void check_switch_buffers(const Topology& topology, const SwitchConfig& switches, const LinkConfig& link) {
    const Routes routes(topology);
    for (u32 vertex = topology.hosts; vertex < topology.vertices(); ++vertex) {
        [[maybe_unused]] const SharedBuffer buffer(routes, vertex, switches, link);
    }
}

}  // namespace stormsim
