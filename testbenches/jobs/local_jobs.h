#pragma once

#include "testbenches/jobs/executor.h"

namespace stormsim {

/// Runs the jobs on this machine, in order, until they are done, a signal interrupts them or `go_on`, which
/// is called several times a second, says no. Jobs that it cuts short get no result.
void run_locally(const Batch& batch, u32 at_once, Timeout timeout, const std::function<bool()>& go_on);

/// Whether the signal came from outside the job, as from an operator or for want of memory.
bool was_killed(const JobResult& result);

}  // namespace stormsim
