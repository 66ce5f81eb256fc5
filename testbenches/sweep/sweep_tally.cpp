#include "testbenches/sweep/sweep_tally.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "testbenches/report/json_text.h"

namespace stormsim {
namespace {

std::string without_numbers(std::string text) {
    std::erase_if(
        text, [](char letter) { return (letter >= '0' && letter <= '9') || letter == '.' || letter == ','; });
    return text;
}

Json values_json(const SweepPlan& plan, u64 point) {
    Json values = Json::object();
    for (const u64 index : plan.indices_of(point)) {
        const Axis& axis = plan.axes[values.size()];
        values[axis.key()] =
            axis.number(index) ? Json::parse(axis.in_base_units(index)) : Json(axis.text(index));
    }
    return values;
}

Json point_json(const SweepTally::Point& point, Json values) {
    Json json = {{"values", std::move(values)}, {"status", name_of(worst_of(point.runs))}};
    for (std::size_t figure = 0; figure < kHeadlines.size(); ++figure) {
        if (const Spread& spread = point.figures.at(figure); !spread.values.empty()) {
            json["mean"][kHeadlines.at(figure).key] = spread.mean();
            json["standard_deviation"][kHeadlines.at(figure).key] = spread.standard_deviation();
        }
    }
    json["bottlenecks"] = point.bottlenecks;
    return json;
}

}  // namespace

// From the first value, so that equal values have no spread from rounding.
double Spread::mean() const {
    const double sum =
        std::accumulate(values.begin(), values.end(), 0.0,
                        [this](double so_far, double value) { return so_far + (value - values[0]); });
    return values[0] + sum / static_cast<double>(values.size());
}

double Spread::standard_deviation() const {
    const double centre = mean();
    double squares = 0;
    for (const double value : values) {
        squares += (value - centre) * (value - centre);
    }
    return values.size() > 1 ? std::sqrt(squares / static_cast<double>(values.size() - 1)) : 0;
}

void SweepTally::add(u64 run, u64 point, const RunRecord& record) {
    ++runs[record.verdict];
    if (record.verdict != Verdict::Pass && failures.size() < kMostListed) {
        failures.push_back({run, record.verdict, record.reason});
    }
    Point unlisted;
    points.resize(lesser<u64>(point + 1, kMostListed));
    Point& own = point < kMostListed ? points[point] : unlisted;
    ++own.runs[record.verdict];
    for (const std::string& text : record.warnings) {
        const std::string pattern = without_numbers(text);
        auto known = std::find_if(warnings.begin(), warnings.end(),
                                  [&](const Warning& warning) { return warning.pattern == pattern; });
        known = known != warnings.end() ? known : warnings.insert(known, {pattern, text, run});
        ++known->runs;
        own.warnings.insert(known - warnings.begin());
    }
    if (record.verdict != Verdict::Pass) {
        return;
    }
    for (std::size_t figure = 0; figure < kHeadlines.size(); ++figure) {
        if (const RunRecord::Cell* cell = record.find(kHeadlines.at(figure).key)) {
            own.figures.at(figure).values.push_back(std::stod(cell->text));
        }
    }
    if (const RunRecord::Cell* cell = record.find("bottleneck")) {
        own.bottlenecks.insert(cell->text);
    }
}

u64 SweepTally::not_passed() const {
    u64 total = 0;
    for (const auto& [verdict, count] : runs) {
        total += verdict != Verdict::Pass ? count : 0;
    }
    return total;
}

Verdict worst_of(const std::map<Verdict, u64>& runs) { return runs.rbegin()->first; }

std::string sweep_result_json(const SweepTally& tally, const SweepInputs& inputs) {
    const SweepPlan& plan = inputs.plan();
    Json json = result_header(worst_of(tally.runs));
    json["varied"] = Json::array();
    for (const Axis& axis : plan.axes) {
        json["varied"].push_back(axis.assignment());
    }
    json["seeds"] = plan.seeds;
    json["runs"] = plan.runs();
    for (const Verdict verdict : {Verdict::Pass, Verdict::Fail, Verdict::Hang, Verdict::Error}) {
        json["counts"][name_of(verdict)] = tally.runs.contains(verdict) ? tally.runs.at(verdict) : 0;
    }
    json["warnings"] = Json::array();
    for (const SweepTally::Warning& warning : tally.warnings) {
        json["warnings"].push_back(warning.first_text);
    }
    json["failed"] = Json::array();
    for (const SweepTally::Failure& failure : tally.failures) {
        json["failed"].push_back({{"values", values_json(plan, plan.point_of(failure.run))},
                                  {"seed", plan.seed_of(failure.run)},
                                  {"status", name_of(failure.verdict)},
                                  {"reason", failure.reason},
                                  {"reproduce", inputs.command(failure.run)}});
    }
    json["failed_not_listed"] = tally.not_passed() - tally.failures.size();
    for (u64 point = 0; point < tally.points.size(); ++point) {
        json["points"].push_back(point_json(tally.points[point], values_json(plan, point)));
    }
    json["points_not_listed"] = plan.points() - tally.points.size();
    for (const auto& [name, contents] : inputs.copies()) {
        json["input_sha256"][name] = sha256(contents);
    }
    return json_text(json);
}

}  // namespace stormsim
