#pragma once

#include "testbenches/run/rtl_builds.h"
#include "testbenches/scenario/scenario.h"
#include "testbenches/sweep/sweep.h"
#include "testbenches/sweep/sweep_plan.h"

namespace stormsim {

/// All that a sweep reads, checked and held in memory, so that later edits cannot reach its runs.
class SweepInputs {
  public:
    /// Builds the RTL. Throws InputError, also if the sweep is a small one with no valid point.
    explicit SweepInputs(const SweepRequest& request);

    [[nodiscard]] const SweepPlan& plan() const { return plan_; }
    [[nodiscard]] const std::vector<InputFile>& files() const { return files_; }
    /// The resolved scenario and the files that it or a point names, by the names of their copies.
    [[nodiscard]] const std::map<std::string, std::string>& copies() const { return copies_; }
    /// Without its outputs.
    [[nodiscard]] JobManifest manifest() const;

    /// Why the point's values do not go together, if they do not.
    [[nodiscard]] std::optional<std::string> fault_of(u64 point) const;
    /// What makes this program do a run, in a folder that holds the copies.
    [[nodiscard]] std::vector<std::string> arguments(u64 run) const;
    /// What does the same in a shell, where the sweep was started.
    [[nodiscard]] std::string command(u64 run) const;
    /// The user's RTL is not copied, so a run that read an edit of it is an error.
    [[nodiscard]] JobResult vetted(const JobResult& job) const {
        return plan_.rtl ? rtl_.vetted(*plan_.rtl, job) : job;
    }

  private:
    void check_settings() const;
    void copy_files();
    void build_rtl_of_points();
    [[nodiscard]] SystemConfig config_of(u64 point) const;
    [[nodiscard]] std::vector<std::string> run_words(const std::string& file,
                                                     const std::vector<std::string>& settings, u64 run,
                                                     bool elsewhere) const;

    ScenarioRequest request_;
    SweepPlan plan_;
    Scenario base_;
    RtlBuilds rtl_;
    std::vector<InputFile> files_;
    std::map<std::string, std::string> copies_;
};

}  // namespace stormsim
