// The workloads from which a profile-guided build learns what runs often. What none of them runs is compiled
// for size, so each kind of traffic needs one.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <systemc>
#include <vector>

#include "testbenches/profile/profiler.h"
#include "testbenches/system/simulation.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

std::vector<SystemConfig> workloads() {
    std::vector<SystemConfig> all;
    const auto add = [&](Protocol protocol, const WorkloadConfig& workload) -> SystemConfig& {
        return all.emplace_back(SystemConfig{.protocol = protocol, .workload = workload});
    };
    const WorkloadConfig few{.op = Operation::Send, .size = 4_KiB, .qps = 4, .messages = 500};
    for (const Protocol protocol : {Protocol::Roce, Protocol::Iwarp}) {
        add(protocol, {.messages = 300});
        add(protocol,
            {.op = Operation::Send, .size = 64_B, .messages = protocol == Protocol::Roce ? 8000 : 1500});
        add(protocol, {.op = Operation::Read, .size = 16_KiB, .qps = 4, .messages = 300});
        add(protocol, {.size = 64_B, .qps = 500, .messages = 1500});
        add(protocol, few).link.loss = 0.01;
        add(protocol, few).timing.mode = TimingMode::Loose;
    }
    for (const Personality personality : {Personality::Everest, Personality::I40iw, Personality::Nes}) {
        for (NodeConfig& node : add(Protocol::Iwarp, few).nodes) {
            node.personality = personality;
        }
    }
    SystemConfig& incast = add(Protocol::Roce, {.messages = 100, .pattern = Pattern::Incast});
    incast.fabric.topology = TopologyKind::Star;
    incast.fabric.nodes = 6;
    for (NodeConfig& node : incast.nodes) {
        node.chip.dcqcn.enabled = true;
    }
    return all;
}

bool passes(const SystemConfig& config) {
    Profiler profiler(fitted(config), std::nullopt);
    const RunOptions options{
        .make_core = model_cores(CostTable::built_in()), .attachments = {&profiler}, .observer = &profiler};
    return simulate(config, options).status == RunStatus::Pass;
}

}  // namespace
}  // namespace stormsim

int sc_main(int /*count*/, char* /*arguments*/[]) {
    // SystemC allows one simulation in a process. Each adds its counts to the files as it exits.
    for (const stormsim::SystemConfig& config : stormsim::workloads()) {
        const pid_t child = fork();
        if (child == 0) {
            return stormsim::passes(config) ? EXIT_SUCCESS : EXIT_FAILURE;
        }
        if (int status = 0; child < 0 || waitpid(child, &status, 0) != child || status != 0) {
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
