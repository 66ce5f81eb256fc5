#include "testbenches/report/calibration_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/context/catalogue.h"
#include "testbenches/report/format.h"
#include "testbenches/report/json_text.h"

namespace stormsim {
namespace {

struct HandlerCosts {
    std::string storm;
    std::string name;
    u64 paths = 0;
    u64 paths_not_built_in = 0;
    CostSamples measured;
    CostSamples built_in;
    double cheapest_path = 0;
    double dearest_path = 0;
};

std::vector<HandlerCosts> by_handler(const CostTable& measured, const CostTable& built_in) {
    std::vector<HandlerCosts> handlers;
    const CostKey* previous = nullptr;
    for (const auto& [key, samples] : measured.rows()) {
        if (previous == nullptr || previous->storm != key.storm || previous->object != key.object ||
            previous->kind != key.kind) {
            handlers.push_back({.storm = name_of(key.storm),
                                .name = handler_name(key.storm, key.object, key.kind),
                                .cheapest_path = samples.mean()});
        }
        previous = &key;
        HandlerCosts& handler = handlers.back();
        const ActivationCost charged = built_in.cost(key);
        ++handler.paths;
        handler.paths_not_built_in += charged.calibrated ? 0 : 1;
        handler.measured.count += samples.count;
        handler.measured.total_cycles += samples.total_cycles;
        handler.built_in.count += samples.count;
        handler.built_in.total_cycles += charged.cycles.count() * samples.count;
        handler.cheapest_path = std::min(handler.cheapest_path, samples.mean());
        handler.dearest_path = std::max(handler.dearest_path, samples.mean());
    }
    return handlers;
}

std::string compare(const CostTable& measured, const CostTable& built_in) {
    if (measured == built_in) {
        return "The built-in table is the same as this one.";
    }
    if (measured.image() != built_in.image()) {
        return fmt::format("The built-in table belongs to another image, {}.", to_string(built_in.image()));
    }
    return "The built-in table belongs to this image, but its samples differ.";
}

}  // namespace

std::string result_json(const Calibration& calibration, const CostTable& built_in) {
    Json json = result_header(calibration.verdict());
    json["failures"] = calibration.failures;
    json["workloads"] = calibration.workloads;
    json["microcode"] = {{"image", to_string(calibration.measured.image())},
                         {"cost_table_image", to_string(built_in.image())}};
    json["same_as_built_in"] = calibration.measured == built_in;
    json["handlers"] = Json::array();
    for (const HandlerCosts& handler : by_handler(calibration.measured, built_in)) {
        json["handlers"].push_back({{"block", handler.storm},
                                    {"handler", handler.name},
                                    {"paths", handler.paths},
                                    {"activations", handler.measured.count},
                                    {"mean_cycles", handler.measured.mean()},
                                    {"built_in_mean_cycles", handler.built_in.mean()},
                                    {"paths_not_built_in", handler.paths_not_built_in}});
    }
    return json_text(json);
}

std::string summary(const Calibration& calibration, const CostTable& built_in) {
    std::vector<Row> rows = {
        {"Storm", "Handler", "activations", "paths", "cycles", "mean", "built-in", "error", "new paths"}};
    for (const HandlerCosts& handler : by_handler(calibration.measured, built_in)) {
        rows.push_back(
            {handler.storm, handler.name, with_commas(handler.measured.count), with_commas(handler.paths),
             fmt::format("{:.0f}-{:.0f}", handler.cheapest_path, handler.dearest_path),
             fmt::format("{:.1f}", handler.measured.mean()), fmt::format("{:.1f}", handler.built_in.mean()),
             fmt::format("{:+.1f}%", 100 * (handler.built_in.mean() / handler.measured.mean() - 1)),
             with_commas(handler.paths_not_built_in)});
    }
    std::string text = fmt::format(
        "{}\n{} workloads took {} paths through microcode image {}.\n{}\n", columns(rows, "<<>>>>>>>"),
        calibration.workloads, with_commas(calibration.measured.rows().size()),
        to_string(calibration.measured.image()), compare(calibration.measured, built_in));
    for (const std::string& failure : calibration.failures) {
        text += fmt::format("failure: {}\n", failure);
    }
    return text + fmt::format("status: {}\n", name_of(calibration.verdict()));
}

}  // namespace stormsim
