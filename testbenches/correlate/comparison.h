#pragma once

// The figures of a run on the model, against those of the same run with RTL in the loop.

#include <optional>
#include <string>
#include <vector>

#include "testbenches/report/json_text.h"

namespace stormsim {

struct ErrorLimits {
    double most = 0.03;
    double most_p99 = 0.05;
};

struct ComparedFigure {
    std::string name;   ///< Its dotted key in a run's result
    std::string block;  ///< Empty for a figure of the whole workload
    std::optional<double> model;
    std::optional<double> rtl;
    bool is_share = false;  ///< Then its error is a plain difference, as a ratio of tiny shares is noise
    double limit = 0;

    /// Positive where the model says more. Empty if a value is missing, or the RTL's alone is zero.
    [[nodiscard]] std::optional<double> error() const;
    [[nodiscard]] bool holds() const;
};

inline constexpr const char* kWorkloadFigures[] = {"goodput_gbps", "message_rate_mpps", "latency_ns.p50",
                                                   "latency_ns.p99"};

/// Over all nodes. Empty if the block is no storm, or ran no handler.
std::optional<double> cycles_per_activation(const Json& result, const std::string& block);

/// Those of kWorkloadFigures, and then the figures of `blocks`. The results are those of `run --json`.
std::vector<ComparedFigure> compare_runs(const Json& model, const Json& rtl,
                                         const std::vector<std::string>& blocks, const ErrorLimits& limits);

}  // namespace stormsim
