#include "testbenches/script/random_settings.h"

#include <fmt/core.h>

#include "testbenches/scenario/scenario.h"
#include "testbenches/script/dice.h"

namespace stormsim::script {
namespace {

using Settings = std::map<std::string, std::string>;
using Choices = std::map<std::string, std::vector<std::string>>;

/// Every count and size of the chip but those that only set a speed, so that a new queue needs no mention.
std::vector<const Parameter*> capacities() {
    std::vector<const Parameter*> found;
    for (const Parameter& parameter : parameters()) {
        const std::string& key = parameter.key;
        if (parameter.per_node && parameter.kind == Parameter::Kind::Quantity && !key.starts_with("host.") &&
            (parameter.dimension == Dimension::Count || parameter.dimension == Dimension::Size) &&
            key != "pcie.gen" && key != "pcie.lanes" && key != "crc.width") {
            found.push_back(&parameter);
        }
    }
    return found;
}

void draw_protocol(Dice& dice, const Constraints& constraints, Settings& values) {
    const Choices choices = {{"link.mtu", {"576", "1100", "1500", "1500", "2200", "4200"}},
                             {"host.page_size", {"4KiB", "4KiB", "4KiB", "8KiB", "2MiB", "1GiB"}},
                             {"roce.ack_interval", {"1", "2", "5", "16"}},
                             {"roce.read_limit", {"1", "2", "7", "51"}},
                             {"roce.rnr_timer", {"1", "2", "5", "12"}}};
    for (const auto& [key, list] : choices) {
        values[key] = dice.among(list);
    }
    if (constraints.parameters.contains("roce.path_mtu")) {
        values["link.mtu"] = "4200";
    }
    if (dice.chance(0.4)) {
        values["roce.first_psn"] = std::to_string(kPsnMask - dice.below(40));
    }
    if (dice.chance(constraints.errors / 2)) {
        values["roce.rnr_retries"] = std::to_string(dice.below(kEndlessRnrRetries));
    }
}

void draw_chip(Dice& dice, Settings& values) {
    const bool smallest = dice.chance(0.3);
    for (const Parameter* parameter : capacities()) {
        if (smallest || dice.chance(0.25)) {
            u64 value = std::get<u64>(parameter->min) << (smallest ? 0 : dice.below(3));
            // A buffer too small for what follows a pause loses frames without end.
            value *= parameter->key == "rx_buffer.size" && std::stoul(values["link.mtu"]) > 1500 ? 3 : 1;
            const char* node = smallest ? "" : dice.among({"", "", "nodes.0.", "nodes.1."});
            values[node + parameter->key] = parameter->format(value);
        }
    }
    const Choices choices = {{"context_cache.policy", {"fifo", "random"}},
                             {"doorbell.aggregation", {"false"}},
                             {"hmc.descriptors", {"paged"}},
                             {"link.delay", {"0ns", "500ns"}},
                             {"link.rate", {"10Gb/s", "40Gb/s"}},
                             {"pcie.read_latency", {"0ns", "100ns", "2us"}},
                             {"scheduler.burst", {"2", "64"}},
                             {"scheduler.messages", {"3", "64"}},
                             {"storm.clock", {"300MHz", "5GHz"}}};
    for (const auto& [key, list] : choices) {
        if (dice.chance(0.25)) {
            values.emplace(key, dice.among(list));
        }
    }
}

}  // namespace

RandomSettings random_settings(const Constraints& constraints, u64 seed) {
    Dice dice(seed, Dice::Use::Settings);
    RandomSettings settings{.values = {{"seed", std::to_string(seed)}}};
    if (const double loss = dice.among(constraints.loss); loss > 0) {
        settings.values["link.loss"] = fmt::format("{}", loss);
        settings.lossy = true;
    }
    if (constraints.vary_chip) {
        draw_protocol(dice, constraints, settings.values);
        if (dice.chance(0.65)) {
            draw_chip(dice, settings.values);
        } else {
            settings.full_speed = constraints.parameters.empty();
        }
    }
    for (const auto& [key, list] : constraints.parameters) {
        settings.values.erase("nodes.0." + key);
        settings.values.erase("nodes.1." + key);
    }
    for (const auto& [key, list] : constraints.parameters) {
        settings.values[key] = dice.among(list);
    }

    Scenario scenario;
    for (const auto& [key, text] : settings.values) {
        scenario.apply(std::array{Entry{.key = key, .text = text, .place = "random"}}, {});
    }
    const SystemConfig config = scenario.config();
    settings.path_mtu = path_mtu(config).count();
    settings.endless_rnr_retries = config.roce.rnr_retries == kEndlessRnrRetries;
    return settings;
}

}  // namespace stormsim::script
