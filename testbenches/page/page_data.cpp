#include "testbenches/page/page_data.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "models/base/input_error.h"
#include "models/io/json_document.h"
#include "testbenches/coverage/coverage_report.h"
#include "testbenches/jobs/job_folder.h"
#include "testbenches/page/run_table.h"
#include "testbenches/regress/shard_folder.h"
#include "testbenches/regress/tally.h"
#include "testbenches/report/format.h"
#include "testbenches/report/statistics.h"
#include "testbenches/scenario/scenario.h"
#include "testbenches/sweep/sweep_folder.h"

namespace stormsim {
namespace {

constexpr std::size_t kMostListedFailures = 1000;

Json read_versioned(const std::filesystem::path& path) {
    Json json = read_json_document(path, kLargestResultFile);
    if (!json.contains("version")) {
        throw InputError(path.string() + ": the file is damaged, or is not one that stormsim wrote");
    }
    if (json["version"] != kResultVersion) {
        throw InputError(fmt::format("{}: version {} is not supported; this program reads version {}",
                                     path.string(), json["version"].dump(), kResultVersion));
    }
    return json;
}

/// An edited scenario would label the results with parameters that they did not have.
void check_unedited(const InputFile& scenario, const std::string& sha256_as_written) {
    if (scenario.hash() == sha256_as_written) {
        return;
    }
    Scenario saved_again;
    saved_again.read(scenario.path);
    if (sha256(saved_again.resolved_json()) != sha256_as_written) {
        throw InputError(scenario.path.string() +
                         ": the file has changed since the results were made, and no longer describes them");
    }
}

Json key_data(const Axis& axis) {
    Json values = Json::array();
    for (u64 index = 0; index < axis.size(); ++index) {
        const std::optional<double> number = axis.number(index);
        values.push_back({{"label", axis.text(index)}, {"number", number ? Json(*number) : Json()}});
    }
    return {{"name", axis.key()}, {"values", values}};
}

Json sweep_data(const std::filesystem::path& folder, u64& runs_so_far) {
    const SweepFolder sweep(folder);
    const SweepPlan& plan = sweep.plan();
    if (runs_so_far += plan.runs(); runs_so_far > kMostReportedRuns) {
        throw InputError(
            fmt::format("{}: with this sweep the report would hold {} runs, and the limit is {}; use its "
                        "results.csv, or sweep fewer points",
                        folder.string(), with_commas(runs_so_far), with_commas(kMostReportedRuns)));
    }
    RunTable table;
    ProgressLine progress;
    u64 next = 0;
    const auto add_missing_until = [&](u64 end) {
        for (; next < end; ++next) {
            table.add(plan.indices_of(plan.point_of(next)), plan.seed_of(next), {{"status", "missing"}});
        }
    };
    sweep.for_each_run([&](const SweepRun& run) {
        add_missing_until(run.point * plan.seeds + (run.seed - plan.seed_of(run.point * plan.seeds)));
        table.add(run.indices, run.seed, Json::parse(run.result_json));
        ++next;
        if (progress.due()) {
            progress.show(fmt::format("{}: {} of {} runs read", folder.string(), with_commas(next),
                                      with_commas(plan.runs())));
        }
    });
    add_missing_until(plan.runs());

    const InputFile scenario{folder / "scenario.json", sweep.scenario_json()};
    check_unedited(scenario, JobManifest::read(folder).value().facts["SHA-256 of scenario.json"]);
    Json data = std::move(table).data(scenario);
    data["kind"] = "sweep";
    data["parameters"]["seed"] = plan.seeds == 1
                                     ? std::to_string(plan.first_seed)
                                     : fmt::format("{}..{}", plan.first_seed, plan.seed_of(plan.seeds - 1));
    for (const Axis& axis : plan.axes) {
        data["keys"].push_back(key_data(axis));
    }
    return data;
}

Json run_data(const std::filesystem::path& folder, const Json& result) {
    if (!result.contains("nodes") || !result.contains("status")) {
        throw InputError((folder / "result.json").string() +
                         ": this is not the result of a run, a sweep or a regression");
    }
    RunTable table;
    table.add({}, 0, result);
    InputFile scenario{folder / "scenario.json", "{}"};
    if (exists(scenario.path)) {
        scenario = InputFile::read(scenario.path, Scenario::kLargestFile);
        check_unedited(scenario, result.value(Json::json_pointer("/input_sha256/scenario"), scenario.hash()));
    }
    Json data = std::move(table).data(scenario);
    data["kind"] = "run";
    return data;
}

Json regression_data(Json result, Json failures) {
    Json groups = std::move(failures.at("groups"));
    for (Json& group : groups) {
        Json& runs = group.at("runs");
        runs.erase(runs.begin() + static_cast<std::ptrdiff_t>(lesser(runs.size(), kMostListedFailures)),
                   runs.end());
        for (Json& run : runs) {
            // As text, because JavaScript would round a large one.
            run["seed"] = run.at("seed").is_null() ? "" : run["seed"].dump();
        }
    }
    result.erase("groups");
    return {{"kind", "regression"},
            {"stormsim_version", result.at("stormsim_version")},
            {"result", result},
            {"groups", groups}};
}

Json result_data(const std::filesystem::path& folder) {
    const Json result = read_versioned(folder / "result.json");
    const bool has_coverage = result.contains("coverage");
    Json data = {{"kind", "coverage"}, {"stormsim_version", result.value("stormsim_version", "")}};
    if (result.contains("suite")) {
        data = regression_data(result, read_versioned(folder / kFailuresFile));
    } else if (result.contains("nodes") || !has_coverage) {
        data = run_data(folder, result);
    }
    if (has_coverage) {
        data["status"] =
            result.value("partial", false) && result.at("status") == "pass" ? "partial" : result.at("status");
        data["coverage"] = read_versioned(folder / kCoverageFile);
        data["coverage"].erase("covered");
    }
    return data;
}

Json folder_data(const std::filesystem::path& folder, u64& runs_so_far) {
    if (!is_directory(folder)) {
        throw InputError(fmt::format("{}: {}; name a folder that -o made", folder.string(),
                                     exists(folder) ? "this is not a folder" : "there is no such folder"));
    }
    if (SweepFolder::holds_sweep(folder)) {
        return sweep_data(folder, runs_so_far);
    }
    if (exists(folder / "result.json")) {
        return result_data(folder);
    }
    const std::optional<ShardFolder> unfinished = ShardFolder::read(folder);
    if (!unfinished) {
        throw InputError(folder.string() +
                         ": the folder holds no result.json, and no unfinished sweep or regression");
    }
    SuiteTally tally(unfinished->plan, unfinished->shard);
    tally.add(Journal(folder / JobFolder::kJournal, Journal::Mode::Read), folder);
    tally.add_problem("the regression is unfinished; the same command completes it");
    return regression_data(Json::parse(result_json(tally)), Json::parse(failures_json(tally)));
}

Json statistics_data() {
    Json data;
    for (const Statistic& each : list_statistics(ChipStatistics())) {
        data[each.block + '.' + each.name] = {{"unit", each.unit}, {"meaning", each.meaning}};
    }
    for (const Statistic& each : list_statistics(FrameCounts())) {
        data["frames." + each.name] = {{"unit", each.unit}, {"meaning", each.meaning}};
    }
    for (const Statistic& each : list_statistics(SwitchStatistics())) {
        data["fabric." + each.name] = {{"unit", each.unit}, {"meaning", each.meaning}};
    }
    return data;
}

}  // namespace

Json page_data(const std::vector<std::string>& folders) {
    if (folders.size() > kMostReportedFolders) {
        throw InputError(fmt::format("a report compares at most {} folders", kMostReportedFolders));
    }
    Json data = {{"statistics", statistics_data()},
                 {"defaults", parameters_of({"", Scenario().resolved_json()})},
                 {"folders", Json::array()}};
    std::set<std::filesystem::path> seen;
    u64 runs = 0;
    for (const std::string& folder : folders) {
        try {
            data["folders"].push_back(folder_data(folder, runs));
        } catch (const Json::exception& error) {
            throw InputError(fmt::format("{}: a result in this folder is damaged: {}", folder, error.what()));
        }
        if (!seen.insert(std::filesystem::canonical(folder)).second) {
            throw InputError(folder + ": the folder is given twice");
        }
        data["folders"].back()["name"] = folder == "." ? std::filesystem::current_path().filename().string()
                                                       : folder.substr(0, folder.find_last_not_of('/') + 1);
    }
    return data;
}

}  // namespace stormsim
