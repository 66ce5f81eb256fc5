#pragma once

#include <string>

#include "testbenches/profile/stages.h"

namespace stormsim {

/// For the terminal: the longest stages in the order of the path, and the others as one.
std::string breakdown_table(const Breakdown& breakdown);

}  // namespace stormsim
