#pragma once

#include <span>

#include "testbenches/system/run_result.h"

namespace stormsim {

/// Names what limited a run, from each node's statistics over the window.
Bottleneck find_bottleneck(std::span<const ChipStatistics> nodes);

}  // namespace stormsim
