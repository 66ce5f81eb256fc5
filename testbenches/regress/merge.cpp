#include <fmt/format.h>

#include "models/base/input_error.h"
#include "testbenches/coverage/coverage_report.h"
#include "testbenches/jobs/job_folder.h"
#include "testbenches/regress/regress.h"
#include "testbenches/regress/shard_folder.h"
#include "testbenches/regress/tally.h"
#include "testbenches/report/output_folder.h"

namespace stormsim {
namespace {

void check_belongs(const ShardFolder& next, const ShardFolder& first) {
    std::string differences = next.manifest.differences_from(first.manifest);
    if (next.shard.count != first.shard.count) {
        differences += fmt::format("\n  --shard: was {}, now {}", first.shard.text(), next.shard.text());
    }
    if (differences.empty() && next.coverage_rules != first.coverage_rules) {
        differences = "\n  the goals or exclusions of coverage differ";
    }
    if (!differences.empty()) {
        throw InputError(fmt::format("{}: this is not a shard of the same regression as {}{}",
                                     next.path.string(), first.path.string(), differences));
    }
}

void add_shards(SuiteTally& tally, const std::vector<ShardFolder>& shards) {
    const u64 count = shards[0].shard.count;
    std::vector<std::vector<const ShardFolder*>> by_index(count);
    for (const ShardFolder& each : shards) {
        by_index[each.shard.index - 1].push_back(&each);
    }
    for (u64 index = 1; index <= count; ++index) {
        const std::string name = "shard " + Shard{index, count}.text();
        const std::vector<const ShardFolder*>& given = by_index[index - 1];
        if (given.size() != 1) {
            tally.add_problem(
                name + (given.empty() ? " is missing"
                                      : fmt::format(" is repeated: it was given {} times", given.size())));
        }
        for (const ShardFolder* each : given) {
            if (!each->finished) {
                tally.add_problem(fmt::format("{} is unfinished, in {}", name, each->path.string()));
            }
            tally.add(Journal(each->path / JobFolder::kJournal, Journal::Mode::Read), each->path);
        }
    }
}

}  // namespace

Outcome merge_shards(const std::vector<std::string>& folders, const OutputRequest& output) {
    const ProgressLine clock;
    std::vector<ShardFolder> shards;
    std::vector<std::string> lost;
    for (const std::string& path : folders) {
        if (std::error_code absent;
            path.empty() || std::filesystem::equivalent(path, output.folder.value(), absent)) {
            throw InputError(path.empty() ? "the name of a shard's folder is empty"
                                          : path + ": the output folder is among the shards; choose another");
        }
        if (std::optional<ShardFolder> shard = ShardFolder::read(path)) {
            shards.push_back(std::move(*shard));
            check_belongs(shards.back(), shards.front());
        } else {
            lost.push_back(path + (std::filesystem::exists(path) ? " holds no shard" : " does not exist"));
        }
    }
    if (JobManifest::read(*output.folder)) {
        throw InputError(*output.folder + ": the output folder holds a sweep or a shard; choose another");
    }

    SuiteTally tally(shards.empty() ? Plan() : shards[0].plan, Shard());
    for (std::string& problem : lost) {
        tally.add_problem(std::move(problem));
    }
    if (!shards.empty()) {
        add_shards(tally, shards);
    }
    OutputFolder folder(*output.folder, output.force, {});
    if (tally.plan().measures_coverage) {
        tally.assess(SuiteRules::stored_in({shards[0].path / SuiteRules::kFile, shards[0].coverage_rules}));
        folder.write(kCoverageFile, coverage_json(*tally.assessment()));
    }
    folder.write(kJunitFile, junit_xml(tally));
    folder.write(kFailuresFile, failures_json(tally));
    const std::string json = result_json(tally);
    folder.commit(json, clock.elapsed_seconds());
    return {tally.verdict(), output.json ? json : summary(tally)};
}

}  // namespace stormsim
