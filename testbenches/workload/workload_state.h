#pragma once

#include "testbenches/workload/buffers.h"
#include "testbenches/workload/ledger.h"
#include "testbenches/workload/meter.h"
#include "testbenches/workload/request_observer.h"

namespace stormsim {

/// What the two ends of a workload share.
struct WorkloadState {
    Environment& environment;
    const WorkloadConfig& config;
    const MessagePlan& plan;
    Buffers& buffers;
    Meter& meter;
    Ledger& ledger;
    RequestObserver* observer;  ///< May be null
};

}  // namespace stormsim
