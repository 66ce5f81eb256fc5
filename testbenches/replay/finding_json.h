#pragma once

#include "testbenches/report/json_text.h"
#include "testbenches/trace/finding.h"

namespace stormsim {

/// The names are the keys of the two sides' values.
Json to_json(const Finding& finding, const char* expected, const char* actual);

}  // namespace stormsim
