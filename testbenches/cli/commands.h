#pragma once

#include <string>

#include "testbenches/cli/arguments.h"
#include "testbenches/report/report.h"

namespace stormsim {

inline constexpr Bytes kLargestMicrocodeFile = 16_MiB;

struct Outcome {
    Verdict verdict = Verdict::Pass;
    std::string text;  ///< For standard output
};

/// `run` and `cosim`.
Outcome run_command(const Arguments& arguments);
Outcome calibrate_command(const Arguments& arguments);

}  // namespace stormsim
