#include "testbenches/page/run_table.h"

#include <fmt/format.h>

#include "models/io/json_entries.h"

namespace stormsim {
namespace {

/// Seven digits are more than a figure shows, and halve the page.
Json shortened(const Json& number) {
    if (!number.is_number_float()) {
        return number;
    }
    const double value = number;
    return value == 0 ? Json(0) : Json(std::stod(fmt::format("{:.7g}", value)));
}

}  // namespace

Json parameters_of(const InputFile& scenario) {
    Json parameters = Json::object();
    for (const Entry& entry : json_entries(scenario)) {
        if (entry.shape == Entry::Shape::Scalar && entry.key != "version") {
            parameters[entry.key] = entry.text;
        }
    }
    return parameters;
}

void RunTable::add(const std::vector<u64>& at, u64 seed, const Json& result) {
    using Sentences = std::vector<std::string>;
    const std::string status = result.at("status");
    finished_ = finished_ && status != "missing";
    Json run = {{"at", at},
                {"seed", std::to_string(seed)},
                {"status", status},
                {"failures", result.value(result.contains("waiting") ? "waiting" : "failures", Sentences())},
                {"warnings", result.value("warnings", Sentences())},
                {"bottleneck", result.value("bottleneck", "")},
                {"values", Json::array()}};
    if (status == "pass") {
        add_numbers(result, "", run["values"]);
        // The page draws one distribution for each point.
        if (result.contains("latency_cdf") && last_distribution_at_ != at) {
            last_distribution_at_ = at;
            for (const Json& step : result["latency_cdf"]) {
                run["cdf"].push_back({step.at(0).get<double>(), shortened(step.at(1).get<double>())});
            }
        }
    }
    if (result.contains("nodes")) {
        add_provenance(result);
    }
    runs_.push_back(std::move(run));
}

void RunTable::add_numbers(const Json& value, const std::string& key, Json& row) {
    if (value.is_number() && key != "version") {
        const auto [place, is_new] = places_.try_emplace(key, columns_.size());
        if (is_new) {
            columns_.push_back(key);
        }
        row[place->second] = shortened(value);
    } else if (value.is_object() || key == "nodes") {
        for (const auto& member : value.items()) {
            add_numbers(member.value(), key.empty() ? member.key() : key + '.' + member.key(), row);
        }
    }
}

void RunTable::add_provenance(const Json& result) {
    constexpr std::size_t kDigitsShown = 16;
    version_ = result.at("stormsim_version");
    provenance_["stormsim version"].insert(version_);
    provenance_["microcode image"].insert(result.value("/microcode/image"_json_pointer, "unknown"));
    const Json rtl = result.value("rtl", Json::object());
    std::vector<std::string> blocks;
    for (const auto& block : rtl.items()) {
        blocks.push_back(block.key());
    }
    provenance_["RTL"].insert(blocks.empty()
                                  ? "none"
                                  : fmt::format("{}, {}", fmt::join(blocks, ", "),
                                                result.contains("cosim") ? "in lock-step" : "in the loop"));
    const Json inputs = result.value("input_sha256", Json::object());
    for (const auto& input : inputs.items()) {
        if (input.key() != "scenario") {
            provenance_["SHA-256 of " + input.key()].insert(
                input.value().get<std::string>().substr(0, kDigitsShown));
        }
    }
}

Json RunTable::data(const InputFile& scenario) && {
    Json parameters = parameters_of(scenario);
    for (const auto& [name, values] : provenance_) {
        parameters[name] = values.size() == 1 ? *values.begin() : "varies";
    }
    Json data = {{"stormsim_version", version_},
                 {"finished", finished_},
                 {"parameters", parameters},
                 {"keys", Json::array()},
                 {"columns", columns_},
                 {"runs", nullptr},
                 {"kind", nullptr},
                 {"name", nullptr}};
    data["runs"] = std::move(runs_);
    return data;
}

}  // namespace stormsim
