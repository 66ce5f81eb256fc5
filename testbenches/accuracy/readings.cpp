#include "testbenches/accuracy/readings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "models/io/file.h"
#include "testbenches/accuracy/dma_bench.h"
#include "testbenches/accuracy/runs.h"
#include "testbenches/correlate/comparison.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim::accuracy {
namespace {

constexpr const char* kReadingsFile = "readings.json";

Json dma_result(const Words& words) {
    Scenario scenario;
    scenario.set(std::span(words).subspan(2));
    return measure_dma(scenario.config().nodes.at(0).chip.pcie, static_cast<u32>(std::stoul(words.at(1))));
}

Json with_storm_totals(Json result) {
    double uncalibrated = 0;
    double activations = 0;
    for (const char* storm : kStormNames) {
        const double cycles = cycles_per_activation(result, storm).value_or(0);
        result[storm]["cycles_per_activation"] = cycles;
        for (const Json& node : result.at("nodes")) {
            uncalibrated += node.at(storm).at("uncalibrated").get<double>();
            activations += node.at(storm).at("activations").get<double>();
        }
    }
    result["uncalibrated"] = uncalibrated / activations;
    return result;
}

std::map<std::string, Json> results_of(const std::set<std::string>& runs) {
    std::map<std::string, Json> results;
    std::vector<std::string> whole;
    for (const std::string& run : runs) {
        if (run.starts_with("dma ")) {
            results[run] = dma_result(words_of(run));
        } else {
            whole.push_back(run);
        }
    }
    const std::vector<Json> ended = run_all(whole, ".");
    for (std::size_t index = 0; index < whole.size(); ++index) {
        if (ended[index].at("status") != "pass") {
            throw std::runtime_error(
                fmt::format("`{}` did not pass: {}", whole[index], ended[index].at("failures").dump()));
        }
        results[whole[index]] = with_storm_totals(ended[index]);
    }
    return results;
}

}  // namespace

Readings Readings::take(const std::vector<Reading>& wanted) {
    std::set<std::string> runs;
    for (const Reading& reading : wanted) {
        runs.insert(reading.run);
    }
    const std::map<std::string, Json> results = results_of(runs);
    Readings readings;
    for (const Reading& reading : wanted) {
        std::string pointer = '/' + reading.key;
        std::ranges::replace(pointer, '.', '/');
        readings.by_run_[reading.run][reading.key] = results.at(reading.run).at(Json::json_pointer(pointer));
    }
    return readings;
}

Readings Readings::stored() {
    const Json file = read_data(kReadingsFile);
    Readings readings;
    for (const auto& [run, values] : file.items()) {
        readings.by_run_[run] = values;
    }
    return readings;
}

void Readings::store() const {
    std::vector<std::string> lines;
    lines.reserve(by_run_.size());
    for (const auto& [run, values] : by_run_) {
        lines.push_back(fmt::format("{}: {}", Json(run).dump(), values.dump()));
    }
    store_file(data_path(kReadingsFile),
               fmt::format("// Written by ./dev accuracy.\n{{\n{}\n}}\n", fmt::join(lines, ",\n")));
}

const Json& Readings::at(const Reading& reading) const {
    const auto found = by_run_.find(reading.run);
    if (found == by_run_.end() || !found->second.contains(reading.key)) {
        throw std::runtime_error(
            fmt::format("{} of `{}` was never taken; run ./dev accuracy", reading.key, reading.run));
    }
    return found->second.at(reading.key);
}

}  // namespace stormsim::accuracy
