#pragma once

#include "rtl_bridge/plugin/manifest.h"

namespace stormsim {

/// What decides which files a build reads, beyond the manifest: the values of the environment variables that
/// its flags and files mention, and which of its search folders have a file that could stand in for one of
/// the `included`. Empty if there is nothing of the kind.
std::string surroundings(const Manifest& manifest, const std::vector<RtlSource>& included);

}  // namespace stormsim
