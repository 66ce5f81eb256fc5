#include "testbenches/accuracy/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "testbenches/accuracy/held_out.h"
#include "testbenches/accuracy/published.h"
#include "testbenches/accuracy/runs.h"
#include "testbenches/report/format.h"
#include "testbenches/scenario/parameters.h"

namespace stormsim::accuracy {
namespace {

std::string table_line(const Row& cells) { return fmt::format("| {} |\n", fmt::join(cells, " | ")); }

std::string table_head(const Row& titles) {
    return table_line(titles) + table_line(Row(titles.size(), "---"));
}

std::string as_code(const std::string& text) { return text.empty() ? "" : '`' + text + '`'; }

std::string signed_percent(double share) {
    const double tenths = std::round(1000 * share);
    return tenths == 0 ? "0.0%" : fmt::format("{:+.1f}%", tenths / 10);
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string summary_table(const std::vector<HeldOut>& workloads, const Readings& readings) {
    const ErrorSummary summary = summarise(workloads, readings);
    std::string table = table_head({fmt::format("Error on {} workloads", workloads.size()), "Goodput",
                                    "Median latency", "p99", "A storm's cycles"});
    for (const auto& [title, errors] : {std::pair("Mean", summary.mean), {"Worst", summary.worst}}) {
        Row row = {title};
        std::ranges::transform(errors, std::back_inserter(row), percent);
        table += table_line(row);
    }
    return table;
}

std::string workload_table(const std::vector<HeldOut>& workloads, const Readings& readings) {
    std::string table =
        table_head({"Workload", "Bottleneck", "Gb/s", "Goodput", "Median", "p99", "Cycles", "Estimated"});
    for (const HeldOut& workload : workloads) {
        Row row = {workload.name, as_code(readings.at(workload.on_model("bottleneck"))),
                   rounded(readings.number(workload.on_model("goodput_gbps")))};
        std::ranges::transform(workload.errors(readings), std::back_inserter(row), signed_percent);
        row.push_back(percent(readings.number(workload.on_model("uncalibrated"))));
        table += table_line(row);
    }
    return table;
}

std::string published_text(const PublishedValue& value) {
    if (value.least && value.most) {
        return value.least == value.most ? fmt::format("{:g}", *value.least)
                                         : fmt::format("{:g} to {:g}", *value.least, *value.most);
    }
    return value.least ? fmt::format("at least {:g}", *value.least)
                       : fmt::format("at most {:g}", value.most.value_or(INFINITY));
}

/// From the nearest value that the source allows.
std::string difference_text(const PublishedValue& value, double model) {
    const double nearest = std::clamp(model, value.least.value_or(-INFINITY), value.most.value_or(INFINITY));
    if (nearest == model && value.least != value.most) {
        return "within";
    }
    return nearest == 0 ? fmt::format("{:+.2f}", model) : signed_percent(model / nearest - 1);
}

std::string published_table(const PublishedTable& published, const Readings& readings) {
    std::string table =
        table_head({"Figure", "Settings", "Published", "Model", "Difference", "Basis", "Grade and source"});
    Words sources;
    for (const PublishedFigure& figure : published.figures) {
        Row given;
        Row model;
        Row difference;
        for (const PublishedValue& value : figure.values) {
            given.push_back(published_text(value));
            model.push_back(rounded(value.model(readings)));
            difference.push_back(difference_text(value, value.model(readings)));
        }
        if (std::ranges::count(sources, figure.source) == 0) {
            sources.push_back(figure.source);
        }
        const auto cell = [](const Row& values) { return fmt::format("{}", fmt::join(values, " / ")); };
        const auto source = std::ranges::find(sources, figure.source) - sources.begin() + 1;
        table += table_line({figure.what, as_code(figure.settings), cell(given), cell(model),
                             cell(difference), figure.basis, fmt::format("{} ({})", figure.grade, source)});
    }
    table += '\n';
    if (!published.common.empty()) {
        table += fmt::format("Each run starts from `{}`.\n", published.common);
    }
    for (std::size_t index = 0; index < sources.size(); ++index) {
        table += fmt::format("({}) {}.\n", index + 1, sources[index]);
    }
    return table;
}

std::string defaults_table(const Json& defaults) {
    std::string table = table_head({"Parameter", "Published", "Default", "Difference", "Grade", "Source"});
    for (const Json& entry : defaults) {
        const std::string key = entry.at("parameter");
        const std::string published = entry.at("published");
        const Parameter* parameter = find_parameter(key);
        if (parameter == nullptr) {
            throw std::runtime_error("there is no parameter " + key);
        }
        table += table_line({as_code(key), published, parameter->format(parameter->initial),
                             parameter->parse(published) == parameter->initial ? "none" : "**differs**",
                             entry.at("grade"), entry.at("source")});
    }
    return table;
}

std::string unusable_table(const Json& unusable) {
    std::string table = table_head({"Figure", "Why it is not compared"});
    for (const Json& entry : unusable) {
        table += table_line({entry.at("what"), entry.at("why")});
    }
    return table;
}

std::string assumptions_table() {
    const auto is_assumed = [](const Parameter& parameter) {
        return parameter.source.starts_with("assumed");
    };
    std::string table = table_head({"Parameters", "With a source", "Assumed"});
    for (const bool per_node : {true, false}) {
        std::size_t sourced = 0;
        std::size_t assumed = 0;
        for (const Parameter& parameter : parameters()) {
            (is_assumed(parameter) ? assumed : sourced) += parameter.per_node == per_node ? 1 : 0;
        }
        table += table_line(
            {per_node ? "Of a node: its chip and its host" : "Of the network, the protocols and the run",
             std::to_string(sourced), std::to_string(assumed)});
    }
    table += "\nThese times of a node are assumed:\n\n" + table_head({"Parameter", "Default", "Meaning"});
    for (const Parameter& parameter : parameters()) {
        const bool is_time =
            parameter.dimension == Dimension::Time || parameter.dimension == Dimension::ClockCycles;
        if (parameter.per_node && is_time && is_assumed(parameter)) {
            const char* unit = parameter.dimension == Dimension::ClockCycles ? " cycles" : "";
            table += table_line(
                {as_code(parameter.key), parameter.format(parameter.initial) + unit, parameter.meaning});
        }
    }
    return table;
}

}  // namespace

std::map<std::string, std::string> page_tables(const Readings& readings) {
    const Json published = read_data("published.json");
    const std::vector<HeldOut> workloads = held_out("workloads");
    std::map<std::string, std::string> tables = {
        {"summary", summary_table(workloads, readings)},
        {"workloads", workload_table(workloads, readings)},
        {"sensitive", workload_table(held_out("sensitive"), readings)},
        {"defaults", defaults_table(published.at("defaults"))},
        {"unusable", unusable_table(published.at("unusable"))},
        {"assumptions", assumptions_table()}};
    for (const PublishedTable& table : published_tables()) {
        tables[table.name] = published_table(table, readings);
    }
    return tables;
}

}  // namespace stormsim::accuracy
