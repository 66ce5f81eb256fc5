#include "testbenches/sweep/sweep_folder.h"

#include <fmt/core.h>

#include "models/base/input_error.h"
#include "testbenches/jobs/job_folder.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim {

bool SweepFolder::holds_sweep(const std::filesystem::path& folder) {
    const std::optional<JobManifest> manifest = JobManifest::read(folder);
    return manifest && manifest->command == "sweep";
}

SweepFolder::SweepFolder(const std::filesystem::path& folder) {
    if (!holds_sweep(folder)) {
        throw InputError(fmt::format("{}: the folder holds no sweep", folder.string()));
    }
    scenario_json_ = InputFile::read(folder / "scenario.json", Scenario::kLargestFile).contents;
    try {
        plan_ = SweepPlan::stored_in(JobManifest::read(folder).value());
        journal_.emplace(folder / JobFolder::kJournal, Journal::Mode::Read);
    } catch (const std::exception& error) {
        throw InputError(fmt::format("{}: cannot read the sweep: {}", folder.string(), error.what()));
    }
}

void SweepFolder::for_each_run(const std::function<void(const SweepRun&)>& visit) const {
    for (const u64 run : journal_->jobs()) {
        if (const u64 point = plan_.point_of(run); point < plan_.points()) {
            visit({point, plan_.indices_of(point), plan_.seed_of(run), journal_->read(run)});
        }
    }
}

}  // namespace stormsim
