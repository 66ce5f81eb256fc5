#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "testbenches/jobs/executor.h"
#include "testbenches/report/outcome.h"

namespace stormsim {

/// What a regression keeps of one run.
struct CaseRecord {
    Verdict verdict = Verdict::Pass;
    double wall_seconds = 0;

    // The next six are of a failure. These two name no path and no machine.
    std::string signature;  ///< The same for failures that probably share their cause
    std::string message;

    std::string details;
    std::string command;  ///< That reproduces it
    std::string folder;   ///< Of its kept files, if it has any, from the regression's folder
    std::string remark;   ///< On those files

    /// Packed. In the journal, only what no earlier record has.
    std::string coverage{};

    /// Reads the result of `run`, `cosim` or `replay` with --json. `input` is the file that they were given.
    static CaseRecord of(const JobResult& result, const std::filesystem::path& input);

    /// For the journal.
    [[nodiscard]] std::string text() const;
    static CaseRecord from_text(std::string_view text);
};

/// With N for each number, but not for digits within a word.
std::string without_numbers(std::string_view text);

}  // namespace stormsim
