#include "testbenches/correlate/correlation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "testbenches/report/format.h"

namespace stormsim {
namespace {

struct Findings {
    Verdict verdict = Verdict::Pass;
    std::vector<std::string> failures;

    void add(Verdict worse, std::string failure) {
        verdict = std::max(verdict, worse);
        failures.push_back(std::move(failure));
    }
};

/// As in `+1.20%`, or `+1.20pt` for percentage points.
std::string error_text(const ComparedFigure& figure) {
    return figure.error() ? fmt::format("{:+.2f}{}", 100 * *figure.error(), figure.is_share ? "pt" : "%")
                          : "?";
}

std::string value_text(const std::optional<double>& value) { return value ? rounded(*value) : "missing"; }

void judge_run(Findings& findings, const CorrelatedRun& run, const std::string& title) {
    if (run.ended != Verdict::Pass) {
        findings.add(run.ended, fmt::format("{}: the run with RTL did not pass: {}", title, run.cause));
    }
    for (const ComparedFigure& figure : run.figures) {
        if (!figure.holds()) {
            const std::string excess =
                fmt::format("an error of {}, and the limit is {:g}%", error_text(figure), 100 * figure.limit);
            findings.add(Verdict::Fail,
                         fmt::format("{}: {} is {} on the model and {} with RTL: {}", title, figure.name,
                                     value_text(figure.model), value_text(figure.rtl),
                                     figure.error() ? excess : "they cannot be compared"));
        }
    }
}

Findings judge(std::span<const CorrelatedScenario> scenarios) {
    Findings findings;
    for (const CorrelatedScenario& scenario : scenarios) {
        if (scenario.model_ended != Verdict::Pass) {
            findings.add(scenario.model_ended, fmt::format("{}: the run on the model did not pass: {}",
                                                           scenario.name, scenario.model_cause));
        } else if (scenario.end_to_end.ended == Verdict::Pass && scenario.end_to_end.blocks.empty()) {
            findings.add(Verdict::Fail, scenario.name + ": no RTL ran, so nothing was compared");
        }
        judge_run(findings, scenario.end_to_end, scenario.name + ", end to end");
        // A single block's run is the same as that from end to end.
        if (scenario.alone.size() > 1) {
            for (const auto& [block, run] : scenario.alone) {
                judge_run(findings, run, fmt::format("{}, {} alone", scenario.name, block));
            }
        }
    }
    return findings;
}

Json run_json(const CorrelatedRun& run) {
    const auto or_null = [](const std::optional<double>& value) { return value ? Json(*value) : Json(); };
    const bool holds = !run.figures.empty() && std::ranges::all_of(run.figures, &ComparedFigure::holds);
    Json json = {{"status", name_of(std::max(run.ended, holds ? Verdict::Pass : Verdict::Fail))},
                 {"rtl", run.blocks},
                 {"figures", Json::object()}};
    for (const ComparedFigure& figure : run.figures) {
        json["figures"][figure.name] = {{"model", or_null(figure.model)},
                                        {"rtl", or_null(figure.rtl)},
                                        {"error", or_null(figure.error())},
                                        {"within_limit", figure.holds()}};
    }
    return json;
}

Row error_row(const std::string& title, const CorrelatedRun& run) {
    Row row = {title};
    const ComparedFigure* worst = nullptr;
    const auto size = [](const ComparedFigure& figure) {
        return std::abs(figure.error().value_or(INFINITY));
    };
    for (const ComparedFigure& figure : run.figures) {
        if (figure.block.empty()) {
            row.push_back(error_text(figure));
        } else if (worst == nullptr || size(figure) > size(*worst)) {
            worst = &figure;
        }
    }
    if (worst != nullptr) {
        row.insert(row.end(), {error_text(*worst), worst->name});
    }
    return run.figures.empty() ? Row{title, "no figures"} : row;
}

std::string scenario_table(const CorrelatedScenario& scenario) {
    std::vector<Row> rows = {{"", "Gb/s", "Mmsg/s", "p50 ns", "p99 ns", "block", "its worst figure"},
                             {"Model"},
                             {"RTL in the loop"}};
    for (const ComparedFigure& figure : scenario.end_to_end.figures) {
        if (figure.block.empty()) {
            rows[1].push_back(value_text(figure.model));
            rows[2].push_back(value_text(figure.rtl));
        }
    }
    rows.push_back(error_row("Error, end to end", scenario.end_to_end));
    for (const std::string& block : scenario.end_to_end.blocks) {
        if (scenario.alone.contains(block)) {
            rows.push_back(error_row("  " + block + " alone", scenario.alone.at(block)));
        }
    }
    for (const std::string& block : scenario.not_exercised) {
        rows.push_back({"  " + block, "", "", "", "", "", "not exercised"});
    }
    return scenario.name + '\n' + columns(rows, "<>>>>><");
}

std::vector<std::string> warnings_of(const Correlation& correlation) {
    std::vector<std::string> warnings;
    for (const CorrelatedScenario& scenario : correlation.scenarios) {
        for (const std::string& warning : scenario.warnings) {
            warnings.push_back(scenario.name + ": " + warning);
        }
    }
    return warnings;
}

}  // namespace

Verdict Correlation::verdict() const { return judge(scenarios).verdict; }

std::string Correlation::json() const {
    Json json = result_header(verdict());
    json["failures"] = judge(scenarios).failures;
    json["warnings"] = warnings_of(*this);
    json["limits"] = {{"max_error", limits.most}, {"max_p99_error", limits.most_p99}};
    for (const CorrelatedScenario& scenario : scenarios) {
        Json blocks = Json::object();
        for (const auto& [block, run] : scenario.alone) {
            blocks[block] = run_json(run);
        }
        json["scenarios"].push_back({{"name", scenario.name},
                                     {"status", name_of(judge({&scenario, 1}).verdict)},
                                     {"input_sha256", scenario.input_hashes},
                                     {"end_to_end", run_json(scenario.end_to_end)},
                                     {"blocks", blocks},
                                     {"not_exercised", scenario.not_exercised}});
    }
    return json_text(json);
}

std::string Correlation::summary() const {
    std::string text;
    for (const CorrelatedScenario& scenario : scenarios) {
        text += scenario_table(scenario) + '\n';
    }
    text += fmt::format(
        "An error is positive where the model says more. The limit is {:g}%, and {:g}% for p99.\n",
        100 * limits.most, 100 * limits.most_p99);
    for (const std::string& warning : warnings_of(*this)) {
        text += fmt::format("warning: {}\n", warning);
    }
    for (const std::string& failure : judge(scenarios).failures) {
        text += fmt::format("failure: {}\n", failure);
    }
    return text + fmt::format("status: {}\n", name_of(verdict()));
}

}  // namespace stormsim
