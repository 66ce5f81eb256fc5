#pragma once

#include <set>

#include "testbenches/mutate/mutant.h"

namespace stormsim {

/// Every change that the rules allow in one source, in the order of its text. Declarations, widths,
/// assertions and system tasks stay as they are. `defines` are as for design_tokens.
std::vector<Mutant> verilog_mutants(const std::string& file, std::string_view source,
                                    std::set<std::string>& defines);

}  // namespace stormsim
