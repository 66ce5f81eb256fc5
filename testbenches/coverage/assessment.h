#pragma once

// Coverage, held against a suite's exclusions and goals.

#include <optional>
#include <vector>

#include "testbenches/coverage/coverage.h"

namespace stormsim {

/// Sites that no run is expected to reach. It has no line number, so edits elsewhere leave it valid.
struct CoverageExclusion {
    CoverageKind kind{};
    // An empty text asks nothing.
    std::string block{};
    std::string file{};  ///< The path, or its last parts
    std::string name{};
    std::string text{};  ///< A part of the source's
    u64 occurrence = 0;  ///< Only this one of the sites that match, counted from 1
    std::string reason{};
    std::string place{};
};

struct CoverageRules {
    std::map<CoverageKind, double> goals;  ///< The least share
    std::vector<CoverageExclusion> exclusions;
};

struct CoverageCounts {
    u64 hit = 0;
    u64 holes = 0;
    u64 excluded = 0;  ///< And not hit

    /// Of the points that are not excluded.
    [[nodiscard]] double share() const;
    /// Rounded down, so that only a lack of holes gives 100%.
    [[nodiscard]] std::string percentage() const;
};

/// It refers to the coverage and the rules.
struct Assessment {
    struct Entry {
        const CoverageSite* site;
        const SitePoints* points;
        const CoverageExclusion* exclusion = nullptr;

        [[nodiscard]] bool is_covered() const {
            return points->marks.find(SitePoints::kMissed) == std::string::npos;
        }
    };

    /// Only the `whole` of a suite can miss a goal, or show that an exclusion is stale.
    Assessment(const Coverage& coverage, const CoverageRules& rules, bool whole);

    std::vector<Entry> entries;
    std::map<CoverageKind, CoverageCounts> totals;
    std::map<CoverageKind, std::map<std::string, CoverageCounts>> blocks;
    std::map<CoverageKind, double> goals;  ///< Those that were judged
    std::vector<std::string> missed_goals;
    std::vector<std::string> warnings;  ///< Of exclusions that are stale or were hit
};

}  // namespace stormsim
