#pragma once

#include "testbenches/correlate/comparison.h"
#include "testbenches/jobs/executor.h"
#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

struct CorrelateRequest {
    std::vector<std::string> scenarios;
    RunRequest run;  ///< What they have in common, with the output of the whole command
    ErrorLimits limits;
    bool end_to_end_only = false;
    ExecutorRequest executor;
};

/// Runs each scenario on the model, with all the chosen RTL in the loop, and with each block of it alone.
Outcome correlate(const CorrelateRequest& request);

}  // namespace stormsim
