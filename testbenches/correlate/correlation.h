#pragma once

// What `correlate` found, and how it is told.

#include <map>

#include "testbenches/correlate/comparison.h"

namespace stormsim {

/// One run with RTL in the loop.
struct CorrelatedRun {
    std::vector<std::string> blocks;
    Verdict ended = Verdict::Pass;
    std::string cause;                    ///< Of any other end
    std::vector<ComparedFigure> figures;  ///< Only if it and the model's run passed
};

struct CorrelatedScenario {
    std::string name;
    std::map<std::string, std::string> input_hashes;
    Verdict model_ended = Verdict::Pass;
    std::string model_cause;
    CorrelatedRun end_to_end;
    std::map<std::string, CorrelatedRun> alone;  ///< By block
    std::vector<std::string> not_exercised;
    std::vector<std::string> warnings;
};

struct Correlation {
    ErrorLimits limits;
    std::vector<CorrelatedScenario> scenarios;

    [[nodiscard]] Verdict verdict() const;
    [[nodiscard]] std::string json() const;
    [[nodiscard]] std::string summary() const;
};

}  // namespace stormsim
