#pragma once

#include "testbenches/jobs/executor.h"

namespace stormsim {

struct SlurmOptions {
    std::optional<u32> at_once;
    Timeout timeout;
    std::vector<std::string> arguments;
};

/// Runs the jobs as a job array, and what that loses as further arrays, until all have a result or a signal
/// interrupts it. `show` is called several times a second, with a note for the progress bar.
void run_on_slurm(const Batch& batch, const SlurmOptions& options,
                  const std::function<void(const std::string&)>& show);

/// Stops what a killed command left on the cluster. Jobs that it had finished there are reported, and leave
/// the batch.
void take_over_from_slurm(Batch& batch);

}  // namespace stormsim
