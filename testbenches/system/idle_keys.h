#pragma once

#include <string>
#include <vector>

#include "testbenches/system/system_config.h"

namespace stormsim {

/// Warnings of keys that differ from their defaults, and do nothing under the protocol or beside other keys.
std::vector<std::string> idle_keys(const SystemConfig& config);

}  // namespace stormsim
