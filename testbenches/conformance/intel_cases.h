#pragma once

#include "testbenches/conformance/cases.h"

namespace stormsim::conformance {

/// Provokes an event of i40iw_d.h, whose number is written out.
struct IntelCase {
    std::string test;
    std::string name;  ///< Less I40IW_AE_
    u32 code;
    std::function<void(Bench&)> provoke{};  ///< If there is none, that of Everest's case with the test's name
};

const std::vector<IntelCase>& intel_cases();

}  // namespace stormsim::conformance
