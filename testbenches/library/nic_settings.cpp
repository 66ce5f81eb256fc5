#include <algorithm>

#include "testbenches/library/settings_values.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim {
namespace {

/// How the keys start that describe what a platform brings itself: traffic, cables and software's habits.
constexpr std::string_view kPlatformKeys[] = {
    "workload.",    "limits.",          "rtl.",         "link.loss",
    "link.reorder", "link.duplicate",   "roce.service", "roce.connection_manager",
    "roce.cm_",     "host.poll_latency"};

void warn_platform(const std::string& text) {
    sc_core::sc_report_handler::report(sc_core::SC_WARNING, "stormsim", text.c_str(), "NicSettings", 0);
}

void warn_of_platform_keys(const Scenario& scenario) {
    std::string keys;
    for (const Parameter& parameter : parameters()) {
        if (std::ranges::any_of(kPlatformKeys,
                                [&](auto start) { return parameter.key.starts_with(start); })) {
            keys += parameter.key + ' ';
        }
    }
    for (const std::string& place : scenario.places_in(keys)) {
        warn_platform(place + ", and has no effect on a NIC in your own platform");
    }
}

}  // namespace

NicSettings::NicSettings(const std::vector<std::string>& assignments, const std::string& scenario) {
    Scenario layers;
    if (!scenario.empty()) {
        layers.extend({.key = "scenario", .text = scenario, .place = "NicSettings"}, {});
    }
    layers.set(assignments, "NicSettings");
    const std::string cost_table = layers.storm_files().cost_table;
    values_ = std::make_shared<const Values>(
        Values{layers.config(), cost_table.empty() ? CostTable::built_in() : CostTable::load(cost_table)});
    for (const std::string& warning : validate(values_->system)) {
        if (warning.find("workload.") == std::string::npos) {
            warn_platform(warning);
        }
    }
    std::ranges::for_each(layers.notes(), warn_platform);
    warn_of_platform_keys(layers);
}

}  // namespace stormsim
