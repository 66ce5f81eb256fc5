#pragma once

// The chips of a case's runs, as far as their RTL depends on them.

#include "testbenches/regress/suite.h"
#include "testbenches/system/system_config.h"

namespace stormsim {

using DrawnValues = std::map<std::string, std::string>;

/// The case's settings, as KEY=VALUE.
std::vector<std::string> assignments_of(const SuiteCase& each);

/// What a seed draws for a random case or an exercise. The case's settings lie over it.
DrawnValues drawn_by(const SuiteCase& each, u64 seed);

/// Throws InputError.
SystemConfig chips_of(const SuiteCase& each, const DrawnValues& drawn);

}  // namespace stormsim
