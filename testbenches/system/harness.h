#pragma once

// What every kind of run does with its testbed, whichever software it has.

#include "testbenches/system/simulation.h"
#include "testbenches/system/testbed.h"

namespace stormsim {

/// As Testbed::run, with the capture and the stop request of `options`.
Testbed::Outcome run_software(Testbed& testbed, const RunOptions& options, Testbed::Software software,
                              Duration limit);

/// Fills in the status, the hang report and the chips' counts. `result.failures` must be complete.
/// `waiting` is what the software waits for.
void record_ending(RunResult& result, const Testbed& testbed, const SystemConfig& config,
                   Testbed::Outcome outcome, const std::vector<std::string>& waiting);

}  // namespace stormsim
