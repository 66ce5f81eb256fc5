#pragma once

#include "testbenches/system/system_config.h"

namespace stormsim {

/// Throws InputError if the scenario asks of a node what its personality cannot give.
void check_personalities(const SystemConfig& config, const WorkloadPlan& plan);

}  // namespace stormsim
