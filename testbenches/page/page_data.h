#pragma once

#include <string>
#include <vector>

#include "testbenches/report/json_text.h"

namespace stormsim {

/// Of all sweeps in one report, finished or not.
inline constexpr u64 kMostReportedRuns = 10'000;
inline constexpr std::size_t kMostReportedFolders = 64;

/// What the page's script draws: each folder's run, sweep or regression. Throws InputError.
Json page_data(const std::vector<std::string>& folders);

}  // namespace stormsim
