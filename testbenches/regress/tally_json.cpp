#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "testbenches/coverage/coverage_report.h"
#include "testbenches/regress/tally.h"

namespace stormsim {
namespace {

Json counts_json(const RunCounts& counts) {
    return {{"runs", counts.runs}, {"pass", counts.pass},   {"fail", counts.fail},
            {"hang", counts.hang}, {"error", counts.error}, {"missing", counts.missing}};
}

Json groups_json(const SuiteTally& tally, bool with_paths) {
    Json groups = Json::array();
    for (const FailureGroup& group : tally.groups()) {
        Json runs = Json::array();
        for (const u64 run : group.runs) {
            const PlannedCase& each = tally.plan().cases[tally.plan().case_of(run)];
            const CaseRecord& record = tally.failure(run);
            Json& json = runs.emplace_back(Json::object());
            json["case"] = each.name;
            json["seed"] = each.first_seed ? Json(*each.seed_of(run)) : Json();
            json["message"] = record.message;
            for (const auto& [key, text] : {std::pair("command", &record.command),
                                            {"folder", &record.folder},
                                            {"remark", &record.remark}}) {
                if (with_paths && !text->empty()) {
                    json[key] = *text;
                }
            }
        }
        Json& json = groups.emplace_back(Json{{"signature", group.signature},
                                              {"status", name_of(tally.failure(group.runs[0]).verdict)},
                                              {"count", group.runs.size()}});
        json["runs"] = std::move(runs);
    }
    return groups;
}

}  // namespace

std::string result_json(const SuiteTally& tally) {
    Json json = result_header(tally.verdict());
    json["partial"] = tally.shard().is_part();
    if (tally.shard().is_part()) {
        json["shard"] = {{"index", tally.shard().index},
                         {"count", tally.shard().count},
                         {"runs_in_all", tally.plan().runs()}};
    }
    json["failures"] = tally.problems();
    for (const FailureGroup& group : tally.groups()) {
        json["failures"].push_back(fmt::format("{} x {}", group.runs.size(), group.signature));
    }
    json["problems"] = tally.problems();
    json["counts"] = counts_json(tally.counts());
    if (tally.assessment()) {
        json["coverage"] = coverage_totals(*tally.assessment());
        json["warnings"] = tally.assessment()->warnings;
    }
    json.update(tally.plan().json());
    for (std::size_t index = 0; index < tally.plan().cases.size(); ++index) {
        json["cases"][index]["counts"] = counts_json(tally.counts(tally.plan().cases[index]));
    }
    json["groups"] = groups_json(tally, /*with_paths=*/false);
    return json_text(json);
}

std::string failures_json(const SuiteTally& tally) {
    Json json = {{"version", kResultVersion}};
    json["groups"] = groups_json(tally, /*with_paths=*/true);
    return json_text(json);
}

}  // namespace stormsim
