#pragma once

#include "testbenches/jobs/executor.h"
#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

struct MutateRequest {
    std::vector<std::string> manifests;
    std::optional<std::string> microcode;
    std::optional<std::string> blocks;
    std::optional<std::string> only;  ///< Mutants' ids
    u64 per_block = 14;
    u64 seed = 1;
    double goal = 0.95;
    bool list = false;
    std::vector<std::string> settings;  ///< KEY=VALUE
    std::optional<std::string> stimulus;
    std::optional<std::string> equivalents;
    std::optional<std::string> cache_dir;
    OutputRequest output;
    ExecutorRequest executor;
};

/// Plants one small bug after another in RTL and microcode, and counts those that the checks catch.
Outcome mutate(const MutateRequest& request);

}  // namespace stormsim
