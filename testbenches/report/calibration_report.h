#pragma once

#include <string>
#include <vector>

#include "testbenches/report/report.h"

namespace stormsim {

struct Calibration {
    CostTable measured;
    std::size_t workloads = 0;
    std::vector<std::string> failures;

    [[nodiscard]] Verdict verdict() const { return failures.empty() ? Verdict::Pass : Verdict::Fail; }
};

/// Both give each handler's measured cost beside what `built_in` charges for the same activations.
std::string result_json(const Calibration& calibration, const CostTable& built_in);
std::string summary(const Calibration& calibration, const CostTable& built_in);

}  // namespace stormsim
