#pragma once

#include "testbenches/workload/buffers.h"
#include "testbenches/workload/ledger.h"
#include "testbenches/workload/meter.h"

namespace stormsim {

/// What the two ends of a workload share.
struct WorkloadState {
    Environment& environment;
    const WorkloadConfig& config;
    const MessagePlan& plan;
    Buffers& buffers;
    Meter& meter;
    Ledger& ledger;
};

}  // namespace stormsim
