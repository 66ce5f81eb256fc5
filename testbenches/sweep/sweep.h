#pragma once

#include "testbenches/jobs/executor.h"
#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

struct SweepRequest {
    ScenarioRequest scenario;
    std::vector<std::string> varied;  ///< KEY=VALUES
    std::optional<std::string> seeds;
    std::optional<std::string> rtl;
    std::vector<std::string> rtl_manifests;
    std::optional<std::string> cache_dir;
    OutputRequest output;
    ExecutorRequest executor;
};

/// Runs what the output folder still lacks. Throws InputError before anything runs.
Outcome run_sweep(const SweepRequest& request);

}  // namespace stormsim
