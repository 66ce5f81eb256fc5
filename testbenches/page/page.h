#pragma once

// `report`: one HTML file that needs nothing else.

#include <string>
#include <vector>

#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

/// `output.folder` may also name the file, if it ends in `.html`. The verdict is not that of the results.
Outcome write_report_page(const std::vector<std::string>& folders, const OutputRequest& output);

}  // namespace stormsim
