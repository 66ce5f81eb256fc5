#pragma once

#include <filesystem>
#include <string>

namespace stormsim {

/// Runs one slice of jobs on a cluster's node. False if it was stopped before their end.
bool run_slurm_task(const std::filesystem::path& folder, const std::string& task);

}  // namespace stormsim
