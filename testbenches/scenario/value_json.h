#pragma once

#include <nlohmann/json_fwd.hpp>

#include "testbenches/scenario/parameters.h"

namespace stormsim {

/// A value as a resolved scenario has it.
nlohmann::ordered_json value_json(const Parameter& parameter, const Value& value);

}  // namespace stormsim
