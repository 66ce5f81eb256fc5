#pragma once

#include <filesystem>

#include "testbenches/regress/plan.h"
#include "testbenches/regress/regress.h"
#include "testbenches/regress/suite.h"
#include "testbenches/run/rtl_builds.h"

namespace stormsim {

/// The cases of a suite that a command asks for, with its options laid over them.
class Selection {
  public:
    /// Reads and checks every input, and builds the shard's RTL. Throws InputError.
    Selection(const RegressRequest& request, Shard shard);

    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] const std::vector<InputFile>& inputs() const { return inputs_; }
    [[nodiscard]] const SuiteRules& rules() const { return rules_; }
    [[nodiscard]] const SuiteCase& case_of(u64 run) const { return cases_[plan_.case_of(run)]; }

    /// The file that a run reads. That of a random case lies in `folder`.
    [[nodiscard]] std::filesystem::path input_of(u64 run, const std::filesystem::path& folder) const;
    /// Writes that file, if it is generated.
    void generate_input(u64 run, const std::filesystem::path& folder) const;
    /// For this program, to do one run and print its result. One that is not `measured` has no coverage.
    [[nodiscard]] std::vector<std::string> arguments(u64 run, const std::filesystem::path& folder,
                                                     bool measured = true) const;
    /// For a shell in the same working directory, to do that run again.
    [[nodiscard]] std::string command(u64 run) const;
    /// See RtlBuilds.
    [[nodiscard]] JobResult vetted(u64 run, const JobResult& job) const;
    void build_waves(u64 run) const;

  private:
    void choose(Suite suite);
    void add_to_plan(const SuiteCase& each);
    /// Text that changes with anything that the case's scenario depends on, but for its seed.
    std::string check_scenario(const SuiteCase& each, PlannedCase& planned);
    /// Also notes the file as an input.
    std::string hash_of(const std::filesystem::path& path);
    void need_rtl(const SuiteCase& each, const PlannedCase& planned);
    [[nodiscard]] bool has_rtl_storm(const SuiteCase& each) const;

    const RegressRequest& request_;
    Shard shard_;
    RtlBuilds rtl_;
    SuiteRules rules_;
    std::vector<SuiteCase> cases_;  ///< Each has its `rtl`
    Plan plan_;
    std::vector<InputFile> inputs_;
};

}  // namespace stormsim
