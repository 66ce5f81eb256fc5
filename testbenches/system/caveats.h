#pragma once

#include <string>
#include <vector>

#include "testbenches/system/run_result.h"
#include "testbenches/system/system_config.h"

namespace stormsim {

/// Warnings about the figures of a run that passed, where the chips' statistics show that they could mislead.
std::vector<std::string> caveats(const SystemConfig& config, const RunResult& result);

}  // namespace stormsim
