#include "testbenches/workload/set_up.h"

namespace stormsim {
namespace {

using Pds = std::array<PdNumber, 2>;

void register_regions(Environment& environment, const Pds& pds, Buffers& buffers) {
    const std::span<const u32> regions = buffers.plan.regions().tour();
    const auto add = [&](Buffers::Buffer& buffer, u32 region, u64 bytes, Access access) {
        buffer.keys.resize(regions.size());
        buffer.keys[region] =
            environment.verbs(buffer.node).register_region(pds[buffer.node], buffer.address, bytes, access);
    };
    for (const u32 region : regions) {
        add(buffers.source, region, buffers.plan.source_bytes(), Access::RemoteRead);
        add(buffers.destination, region, buffers.plan.destination_bytes(),
            Access::LocalWrite | Access::RemoteWrite);
        environment.made_progress();
    }
}

void connect_qps(WorkloadState& state, const Pds& pds, std::span<NodeSoftware, 2> nodes) {
    const WorkloadConfig& config = state.config;
    Environment& environment = state.environment;
    // A QP's rings for Reads cost memory, so they are no larger than its Reads can fill.
    const auto reads =
        static_cast<u8>(operation_share(config, Operation::Read) > 0 ? lesser(config.depth, kMostReads) : 1);
    const auto create = [&](u32 node, u32 index) {
        const CqNumber cq = nodes[node].completions().cq_for(index);
        return environment.verbs(node).create_qp(
            {.pd = pds[node],
             .send_cq = cq,
             .receive_cq = cq,
             .send_depth = nodes[node].send_depth(),
             .receive_depth = nodes[node].receives(),
             .outbound_reads = reads,
             .inbound_reads = reads,
             .sges = config.sges,
             .inline_bytes = static_cast<u32>(config.inline_size.count())});
    };
    for (u32 index = 0; index < config.qps; ++index) {
        const QpNumber near = create(0, index);
        const QpNumber far = create(1, index);
        nodes[0].add_qp(near);
        nodes[1].add_qp(far);
        environment.connect(near, far, reads);
        environment.made_progress();
    }
}

}  // namespace

void set_up_nodes(WorkloadState& state, std::span<NodeSoftware, 2> nodes) {
    Environment& environment = state.environment;
    const Pds pds = {environment.verbs(0).allocate_pd(), environment.verbs(1).allocate_pd()};
    for (const auto& of_node : state.buffers) {
        for (const std::unique_ptr<Buffers>& buffers : of_node) {
            if (buffers) {
                register_regions(environment, pds, *buffers);
            }
        }
    }

    // Twice what can be outstanding: the chip hears of polled entries late, and a flush adds its own.
    // A personality with smaller CQs looks for itself how many have been polled.
    const u32 qps_per_cq = divide_up(state.config.qps, state.config.cqs);
    for (u32 cq = 0; cq < state.config.cqs; ++cq) {
        for (u32 node = 0; node < nodes.size(); ++node) {
            const u32 entries = 2 * qps_per_cq * (nodes[node].send_depth() + nodes[node].receives() + 1);
            nodes[node].completions().add_cq(lesser(entries, environment.verbs(node).largest_cq()));
        }
        environment.made_progress();
    }
    connect_qps(state, pds, nodes);
}

}  // namespace stormsim
