#pragma once

// The `rtl` commands.

#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

/// Builds the plug-ins that the request's run would need, and lists them.
Outcome build_rtl(const RunRequest& request, const std::optional<std::string>& copy_to);

Outcome lint_rtl(const RunRequest& request);

/// Writes the bundled RTL, the layout packages, and what links a microcode image.
Outcome export_rtl(const OutputRequest& output);

}  // namespace stormsim
