#pragma once

#include <string>
#include <vector>

#include "testbenches/workload/meter.h"

namespace stormsim {

/// Warnings that a finished run's figures are not those of a steady state. `round_trip` is its shortest
/// latency.
std::vector<std::string> unsteadiness(const WorkloadPlan& plan, const Meter& meter, Duration round_trip,
                                      const std::optional<OpenLoopResult>& open_loop);

}  // namespace stormsim
