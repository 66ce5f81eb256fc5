#include "testbenches/regress/shard_folder.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "models/io/json_document.h"
#include "testbenches/jobs/job_folder.h"
#include "testbenches/regress/coverage_rules.h"

namespace stormsim {
namespace {

/// A copy that broke off leaves the shard unfinished, as a missing result does.
Json result_if_whole(const std::filesystem::path& path) {
    try {
        return std::filesystem::exists(path) ? read_json_document(path, kLargestResultFile) : Json();
    } catch (const InputError& error) {
        tell_user(std::string("note: ") + error.what());
        return {};
    }
}

}  // namespace

std::optional<ShardFolder> ShardFolder::read(const std::filesystem::path& path) {
    constexpr Bytes kLargestPlan = 64_MiB;
    const std::optional<JobManifest> manifest = JobManifest::read(path);
    if (manifest && manifest->command != kRegressCommand) {
        throw InputError(
            fmt::format("{}: the folder holds a {}, not a regression", path.string(), manifest->command));
    }
    if (!manifest || !std::filesystem::exists(path / Plan::kFile) ||
        !std::filesystem::exists(path / JobFolder::kJournal)) {
        return std::nullopt;
    }
    ShardFolder folder{path, *manifest};
    std::map<std::string, std::string>& facts = folder.manifest.facts;
    const std::string plan = InputFile::read(path / Plan::kFile, kLargestPlan).contents;
    if (facts[std::string("SHA-256 of ") + Plan::kFile] != sha256(plan)) {
        throw InputError(fmt::format("{}: the file has changed since the regression wrote it",
                                     (path / Plan::kFile).string()));
    }
    folder.plan = Plan::from_json(Json::parse(plan));
    if (folder.plan.measures_coverage) {
        folder.coverage_rules = InputFile::read(path / SuiteRules::kFile, kLargestPlan).contents;
    }
    folder.shard = Shard::parse(facts[kShardFact]);
    folder.manifest.build = facts[kSourcesFact];
    facts.erase(kShardFact);
    facts.erase(kSourcesFact);

    const Json result = result_if_whole(path / "result.json");
    folder.finished = result.contains("stormsim_version");
    if (folder.finished && result["stormsim_version"] != program_version()) {
        throw InputError(fmt::format("{}: the folder was made by stormsim {}, and this is {}", path.string(),
                                     result["stormsim_version"].dump(), program_version()));
    }
    return folder;
}

}  // namespace stormsim
