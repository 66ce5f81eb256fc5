#include "testbenches/coverage/assessment.h"

#include <fmt/core.h>

#include <algorithm>

#include "testbenches/report/format.h"

namespace stormsim {
namespace {

bool excludes(const CoverageExclusion& exclusion, const Assessment::Entry& entry) {
    const CoverageSite& site = *entry.site;
    return exclusion.kind == site.kind && (exclusion.block.empty() || exclusion.block == site.block) &&
           (exclusion.name.empty() || exclusion.name == site.name) &&
           (exclusion.file.empty() || ('/' + site.file).ends_with('/' + exclusion.file)) &&
           entry.points->text.find(exclusion.text) != std::string::npos;
}

void apply_exclusion(Assessment& assessment, const CoverageExclusion& exclusion, bool whole) {
    u64 matches = 0;
    u64 taken = 0;
    u64 covered = 0;
    for (Assessment::Entry& entry : assessment.entries) {
        if (excludes(exclusion, entry) && (++matches == exclusion.occurrence || exclusion.occurrence == 0)) {
            entry.exclusion = &exclusion;
            ++taken;
            covered += entry.is_covered() ? 1 : 0;
        }
    }
    if (taken == 0 && whole) {
        assessment.warnings.push_back(exclusion.place + ": the exclusion is stale: it matches nothing");
    } else if (covered > 0) {
        assessment.warnings.push_back(fmt::format("{}: the exclusion was hit, at {} of its {}",
                                                  exclusion.place, covered, counted(taken, "site")));
    }
}

}  // namespace

double CoverageCounts::share() const {
    return holes == 0 ? 1 : static_cast<double>(hit) / static_cast<double>(hit + holes);
}

std::string CoverageCounts::percentage() const {
    const u64 tenths = holes == 0 ? 1000 : 1000 * hit / (hit + holes);
    return fmt::format("{}.{}%", tenths / 10, tenths % 10);
}

Assessment::Assessment(const Coverage& coverage, const CoverageRules& rules, bool whole) {
    for (const auto& [site, points] : coverage.sites()) {
        entries.push_back({&site, &points});
    }
    for (const CoverageExclusion& exclusion : rules.exclusions) {
        apply_exclusion(*this, exclusion, whole);
    }
    for (const auto& [site, points, exclusion] : entries) {
        for (CoverageCounts* counts : {&totals[site->kind], &blocks[site->kind][site->block]}) {
            counts->hit += std::ranges::count(points->marks, SitePoints::kHit);
            (exclusion != nullptr ? counts->excluded : counts->holes) +=
                std::ranges::count(points->marks, SitePoints::kMissed);
        }
    }
    if (whole) {
        goals = rules.goals;
    }
    for (const auto& [kind, goal] : goals) {
        const auto total = totals.find(kind);
        if (total == totals.end() || total->second.hit == 0 || total->second.share() < goal) {
            missed_goals.push_back(
                fmt::format("the goal for {} is {:g}%, and {}", name_of(kind), 100 * goal,
                            total == totals.end() || total->second.hit == 0
                                ? "none was reached"
                                : fmt::format("coverage is {}, with {}", total->second.percentage(),
                                              counted(total->second.holes, "hole"))));
        }
    }
}

}  // namespace stormsim
