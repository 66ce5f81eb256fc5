#pragma once

// What stands beside each name of i40iw_d.h and nes_context.h in the docs.

#include <map>
#include <string>
#include <vector>

namespace stormsim::conformance {

struct Claim {
    std::vector<std::string> tests;
    std::string reason;  ///< Why there is no test
};

/// By the header's name. A test claims names in lines `// Shows: NAME, NAME` directly above it. The files in
/// `unshown/` have a line `NAME | reason` for each of the rest.
std::map<std::string, Claim> read_claims();

}  // namespace stormsim::conformance
