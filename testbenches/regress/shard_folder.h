#pragma once

#include <filesystem>
#include <optional>

#include "testbenches/jobs/manifest.h"
#include "testbenches/regress/plan.h"

namespace stormsim {

// What a regression puts in its folder's manifest, beside the facts of its plan.
inline constexpr const char* kRegressCommand = "regress";
inline constexpr const char* kShardFact = "--shard";
inline constexpr const char* kSourcesFact = "sources";

/// A folder that `regress` wrote, or is writing.
struct ShardFolder {
    std::filesystem::path path;
    JobManifest manifest;  ///< Without the shard, and with the hash of the sources for its build
    Plan plan;
    Shard shard;
    bool finished = false;
    std::string coverage_rules{};  ///< As stored, if the plan measures coverage

    /// Empty if no regression has got as far as to start there. Throws InputError if the folder holds another
    /// command's work, or is damaged.
    static std::optional<ShardFolder> read(const std::filesystem::path& path);
};

}  // namespace stormsim
