#pragma once

#include <optional>
#include <vector>

#include "testbenches/jobs/executor.h"
#include "testbenches/report/outcome.h"

namespace stormsim {

/// A run's result.json, taken apart for a table.
struct RunRecord {
    /// How the reason starts if `run` refused the point's combination of values.
    static constexpr std::string_view kInvalid = "invalid point: ";

    struct Cell {
        std::string text;  ///< A number is spelt as in the file
        bool is_text = false;
    };

    /// Empty if the text is no result.
    static std::optional<RunRecord> parse(std::string_view result_json);

    /// Null if the run lacks the key.
    [[nodiscard]] const Cell* find(std::string_view key) const;

    Verdict verdict = Verdict::Error;
    std::string reason;
    std::vector<std::string> warnings;
    /// Every scalar but the status, by its dotted name, in the file's order. Of arrays only `nodes` is
    /// entered.
    std::vector<std::string> keys;
    std::vector<Cell> cells;
};

/// The result.json that a job printed or, if it gave none, one that says why. It depends on no machine.
std::pair<std::string, RunRecord> result_of_job(const JobResult& job);

}  // namespace stormsim
