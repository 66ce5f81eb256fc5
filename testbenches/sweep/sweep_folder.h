#pragma once

#include <functional>

#include "testbenches/jobs/journal.h"
#include "testbenches/sweep/sweep_plan.h"

namespace stormsim {

/// One point with one seed.
struct SweepRun {
    u64 point = 0;
    std::vector<u64> indices;  ///< Of its value on each axis
    u64 seed = 0;
    /// As `run` wrote it. A run that gave none has one of status `error`, with the reason in `failures`.
    std::string result_json;
};

/// Reads the folder of a sweep, which may be unfinished or still running.
class SweepFolder {
  public:
    /// Throws InputError if the folder holds no sweep that this version can read.
    explicit SweepFolder(const std::filesystem::path& folder);
    [[nodiscard]] static bool holds_sweep(const std::filesystem::path& folder);

    /// The varied keys with their values, the seeds, and the number of runs.
    [[nodiscard]] const SweepPlan& plan() const { return plan_; }
    /// The resolved scenario that the points vary.
    [[nodiscard]] const std::string& scenario_json() const { return scenario_json_; }

    /// The finished runs, by point and then by seed.
    void for_each_run(const std::function<void(const SweepRun&)>& visit) const;

  private:
    SweepPlan plan_;
    std::string scenario_json_;
    std::optional<Journal> journal_;
};

}  // namespace stormsim
