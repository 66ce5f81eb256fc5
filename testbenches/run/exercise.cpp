#include "rtl_bridge/exercise/exercise.h"

#include <nlohmann/json.hpp>

#include "rtl_bridge/search/path_search.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/run/chip_rtl.h"
#include "testbenches/run/run.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim {

Outcome exercise_rtl(const RunRequest& request, u32 steps, u64 candidates) {
    const ProgressLine progress;
    const Scenario scenario = read_optional_scenario(request.scenario);
    std::vector<InputFile> inputs = scenario.files();
    Report report;
    ChipRtl rtl(request, scenario, inputs, report);
    std::optional<OutputFolder> folder;
    if (request.output.folder) {
        folder.emplace(*request.output.folder, request.output.force, std::move(inputs));
        folder->write("scenario.json", scenario.resolved_json());
    }
    report.input_hashes["scenario"] = sha256(scenario.resolved_json());

    rtl.start(folder ? &*folder : nullptr,
              [=](const RunRequest& again) { exercise_rtl(again, steps, candidates); });
    exercise_blocks(rtl.bridge(), steps);
    const SearchCounts found = candidates > 0 ? search_paths(rtl.bridge(), candidates) : SearchCounts{};
    rtl.finish();
    conclude(report);

    Json json = result_header(report.verdict);
    json["failures"] = report.run.failures;
    json["warnings"] = report.run.warnings;
    json["steps"] = steps;
    if (candidates > 0) {
        json["search"] = {
            {"candidates", candidates}, {"activations", found.activations}, {"outcomes", found.outcomes}};
    }
    add_storms(json, report);
    if (folder) {
        folder->commit(json_text(json), progress.elapsed_seconds());
    }
    return {report.verdict, request.output.json ? json_text(json) : verdict_summary(report)};
}

}  // namespace stormsim
