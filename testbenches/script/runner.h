#pragma once

#include "testbenches/script/script.h"
#include "testbenches/system/simulation.h"

namespace stormsim::script {

/// As `simulate`, with the script in place of the workload. Its faults lie outside `options.attachments`.
RunResult run(const Script& script, const SystemConfig& config, const RunOptions& options);

}  // namespace stormsim::script
