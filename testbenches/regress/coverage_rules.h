#pragma once

// The `coverage` of a suite: its goals and exclusions.

#include <span>

#include "models/io/json_entries.h"
#include "testbenches/coverage/assessment.h"

namespace stormsim {

/// `entries` are the suite's, which lies in `folder`. `named` takes the file of exclusions, if the suite
/// names one. Throws InputError.
CoverageRules read_coverage_rules(std::span<const Entry> entries, const std::filesystem::path& folder,
                                  std::optional<InputFile>& named);

/// What a regression keeps of them, for `merge`.
struct SuiteRules {
    static constexpr const char* kFile = "coverage_rules.json";

    CoverageRules rules;
    bool whole = true;  ///< False with --case

    [[nodiscard]] std::string text() const;
    /// Throws InputError.
    static SuiteRules stored_in(const InputFile& file);
};

}  // namespace stormsim
