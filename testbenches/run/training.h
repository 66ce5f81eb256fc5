#pragma once

#include <string>
#include <vector>

#include "testbenches/system/run_result.h"

namespace stormsim {

/// A short run that `calibrate` measures.
struct TrainingWorkload {
    std::string settings;  ///< KEY=VALUE with spaces between; `workload.` may be left out
    RunStatus expected = RunStatus::Pass;

    [[nodiscard]] SystemConfig config() const;
};

/// Chosen to take every path through the handlers that a scenario can.
std::vector<TrainingWorkload> training_workloads();

}  // namespace stormsim
