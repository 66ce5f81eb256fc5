#pragma once

// The runs of a regression, or of one shard, and all that is told of them.

#include <map>
#include <string>
#include <vector>

#include "testbenches/jobs/journal.h"
#include "testbenches/regress/case_record.h"
#include "testbenches/regress/coverage_rules.h"
#include "testbenches/regress/plan.h"

namespace stormsim {

struct RunCounts {
    u64 runs = 0;
    u64 pass = 0;
    u64 fail = 0;
    u64 hang = 0;
    u64 error = 0;
    u64 missing = 0;
};

struct FailureGroup {
    std::string signature;
    std::vector<u64> runs;  ///< Ascending
};

class SuiteTally {
  public:
    SuiteTally(Plan plan, Shard shard);
    SuiteTally(SuiteTally&&) = default;

    /// Takes the records of the runs that have none yet. The journal lies in `folder`.
    void add(const Journal& journal, const std::filesystem::path& folder);
    /// A reason to fail that belongs to no run, such as a lost shard.
    void add_problem(std::string problem) { problems_.push_back(std::move(problem)); }

    /// After the last `add`. A goal that is missed becomes a problem.
    void assess(SuiteRules rules);
    /// Empty before that.
    [[nodiscard]] const std::optional<Assessment>& assessment() const { return assessment_; }

    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] Shard shard() const { return shard_; }
    /// As in `smoke, shard 1 of 4`.
    [[nodiscard]] std::string title() const;

    /// The shard's runs of one case.
    [[nodiscard]] std::vector<u64> runs_of(const PlannedCase& each) const;
    /// Empty if the run is missing.
    [[nodiscard]] std::optional<Verdict> verdict_of(u64 run) const { return runs_[run].verdict; }
    [[nodiscard]] double wall_seconds_of(u64 run) const { return runs_[run].wall_seconds; }
    [[nodiscard]] const CaseRecord& failure(u64 run) const { return failures_.at(run); }

    [[nodiscard]] RunCounts counts(const PlannedCase& each) const;
    [[nodiscard]] RunCounts counts() const;
    /// The largest first.
    [[nodiscard]] std::vector<FailureGroup> groups() const;
    /// Those that were added, and that nothing ran or some runs are missing.
    [[nodiscard]] std::vector<std::string> problems() const;
    [[nodiscard]] Verdict verdict() const;

  private:
    struct Run {
        std::optional<Verdict> verdict;
        double wall_seconds = 0;
    };

    [[nodiscard]] RunCounts count_between(u64 first, u64 end) const;

    Plan plan_;
    Shard shard_;
    std::vector<Run> runs_;
    std::map<u64, CaseRecord> failures_;
    std::vector<std::string> problems_;
    Coverage coverage_;
    SuiteRules rules_;
    std::optional<Assessment> assessment_;
};

inline constexpr const char* kFailuresFile = "failures.json";
inline constexpr const char* kJunitFile = "junit.xml";

/// It depends on neither paths nor wall time.
std::string result_json(const SuiteTally& tally);
/// The groups again, with commands and kept files, which do depend on paths.
std::string failures_json(const SuiteTally& tally);
std::string junit_xml(const SuiteTally& tally);
/// For the terminal.
std::string summary(const SuiteTally& tally);

}  // namespace stormsim
