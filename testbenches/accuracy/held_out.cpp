#include "testbenches/accuracy/held_out.h"

#include <algorithm>
#include <cmath>

#include "testbenches/accuracy/runs.h"
#include "testbenches/correlate/comparison.h"

namespace stormsim::accuracy {
namespace {

/// The last of Errors is the worst of all that are left.
Words compared_keys() {
    Words keys = {"goodput_gbps", "latency_ns.p50", "latency_ns.p99"};
    for (const std::string storm : kStormNames) {
        keys.push_back(storm + ".cycles_per_activation");
    }
    return keys;
}

}  // namespace

std::vector<Reading> HeldOut::readings() const {
    std::vector<Reading> wanted = {on_model("bottleneck"), on_model("uncalibrated")};
    for (const std::string& key : compared_keys()) {
        wanted.insert(wanted.end(), {on_model(key), with_rtl(key)});
    }
    return wanted;
}

Errors HeldOut::errors(const Readings& readings) const {
    const Words keys = compared_keys();
    Errors errors{};
    for (std::size_t index = 0; index < keys.size(); ++index) {
        const ComparedFigure figure{.model = readings.number(on_model(keys[index])),
                                    .rtl = readings.number(with_rtl(keys[index]))};
        const double error = figure.error().value_or(INFINITY);
        double& worst = errors[std::min(index, errors.size() - 1)];
        worst = std::abs(error) > std::abs(worst) ? error : worst;
    }
    return errors;
}

std::vector<HeldOut> held_out(const char* list) {
    const Json file = read_data("workloads.json");
    std::vector<HeldOut> workloads;
    for (const Json& entry : file.at(list)) {
        workloads.push_back({entry.at("name"), entry.at("settings"), entry.value("in_ci", false)});
    }
    return workloads;
}

ErrorSummary summarise(std::span<const HeldOut> workloads, const Readings& readings) {
    ErrorSummary summary;
    for (const HeldOut& workload : workloads) {
        const Errors errors = workload.errors(readings);
        for (std::size_t index = 0; index < errors.size(); ++index) {
            summary.mean[index] += std::abs(errors[index]) / static_cast<double>(workloads.size());
            summary.worst[index] = std::max(summary.worst[index], std::abs(errors[index]));
        }
    }
    return summary;
}

}  // namespace stormsim::accuracy
