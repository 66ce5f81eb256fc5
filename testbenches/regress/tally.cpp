#include "testbenches/regress/tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "testbenches/report/format.h"

namespace stormsim {

SuiteTally::SuiteTally(Plan plan, Shard shard) : plan_(std::move(plan)), shard_(shard), runs_(plan_.runs()) {}

void SuiteTally::add(const Journal& journal, const std::filesystem::path& folder) {
    for (const u64 run : journal.jobs()) {
        if (run >= runs_.size()) {
            continue;
        }
        CaseRecord record = CaseRecord::from_text(journal.read(run));
        // Also of a repeated run, since the journal's later records leave out what this one has.
        coverage_.merge(record.coverage);
        if (runs_[run].verdict) {
            continue;
        }
        runs_[run] = {record.verdict, record.wall_seconds};
        if (record.verdict != Verdict::Pass) {
            record.folder = record.folder.empty() ? "" : (folder / record.folder).string();
            failures_[run] = std::move(record);
        }
    }
}

void SuiteTally::assess(SuiteRules rules) {
    rules_ = std::move(rules);
    assessment_.emplace(coverage_, rules_.rules, rules_.whole && !shard_.is_part() && counts().missing == 0);
    problems_.insert(problems_.end(), assessment_->missed_goals.begin(), assessment_->missed_goals.end());
}

std::string SuiteTally::title() const {
    return shard_.is_part() ? fmt::format("{}, shard {} of {}", plan_.suite, shard_.index, shard_.count)
                            : plan_.suite;
}

std::vector<u64> SuiteTally::runs_of(const PlannedCase& each) const {
    std::vector<u64> runs;
    for (u64 run = each.first_run; run < each.first_run + each.seeds; ++run) {
        if (shard_.holds(run)) {
            runs.push_back(run);
        }
    }
    return runs;
}

RunCounts SuiteTally::count_between(u64 first, u64 end) const {
    RunCounts counts;
    for (u64 run = first; run < end; ++run) {
        if (shard_.holds(run)) {
            const std::optional<Verdict> verdict = verdict_of(run);
            ++counts.runs;
            ++(!verdict                   ? counts.missing
               : verdict == Verdict::Pass ? counts.pass
               : verdict == Verdict::Fail ? counts.fail
               : verdict == Verdict::Hang ? counts.hang
                                          : counts.error);
        }
    }
    return counts;
}

RunCounts SuiteTally::counts(const PlannedCase& each) const {
    return count_between(each.first_run, each.first_run + each.seeds);
}

RunCounts SuiteTally::counts() const { return count_between(0, runs_.size()); }

std::vector<FailureGroup> SuiteTally::groups() const {
    std::vector<FailureGroup> groups;
    std::map<std::string, std::size_t> places;
    for (const auto& [run, record] : failures_) {
        const auto [place, is_new] = places.emplace(record.signature, groups.size());
        if (is_new) {
            groups.push_back({record.signature});
        }
        groups[place->second].runs.push_back(run);
    }
    std::stable_sort(groups.begin(), groups.end(), [](const FailureGroup& left, const FailureGroup& right) {
        return left.runs.size() > right.runs.size();
    });
    return groups;
}

std::vector<std::string> SuiteTally::problems() const {
    std::vector<std::string> problems = problems_;
    const RunCounts all = counts();
    if (all.runs == 0 && problems.empty()) {
        problems.push_back(plan_.cases.empty()
                               ? "nothing ran: the suite has no cases"
                               : fmt::format("nothing ran: shard {} holds none of the {} runs", shard_.text(),
                                             with_commas(plan_.runs())));
    }
    if (all.missing > 0) {
        problems.push_back(
            fmt::format("no result for {} of {} runs", with_commas(all.missing), with_commas(all.runs)));
    }
    return problems;
}

Verdict SuiteTally::verdict() const {
    Verdict worst = problems().empty() ? Verdict::Pass : Verdict::Fail;
    for (const auto& [run, record] : failures_) {
        worst = std::max(worst, record.verdict);
    }
    return worst;
}

}  // namespace stormsim
