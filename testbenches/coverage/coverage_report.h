#pragma once

#include "testbenches/coverage/assessment.h"
#include "testbenches/report/json_text.h"

namespace stormsim {

inline constexpr const char* kCoverageFile = "coverage.json";

/// The counts by kind, for result.json.
Json coverage_totals(const Assessment& assessment);
/// The text of coverage.json.
std::string coverage_json(const Assessment& assessment);
/// For the terminal: the counts, the first few holes of each kind, and the warnings.
std::string coverage_summary(const Assessment& assessment);

}  // namespace stormsim
