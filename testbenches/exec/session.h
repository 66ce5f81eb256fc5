#pragma once

#include "testbenches/exec/exec.h"
#include "testbenches/exec/outside_ends.h"
#include "testbenches/system/simulation.h"

namespace stormsim::exec {

struct ProgramResult {
    RunResult run;
    std::optional<int> exit_code;  ///< Unless the simulation ended first
    Duration idle_time{};
    std::optional<PeerCounts> peer;
};

/// Throws InputError if libibverbs has none for a node's personality.
void require_providers(const SystemConfig& config);

/// Simulates the system for as long as the program runs. SystemC allows one call per process.
ProgramResult serve_program(const ExecRequest& request, int standard_output, const SystemConfig& config,
                            const RunOptions& options);

}  // namespace stormsim::exec
