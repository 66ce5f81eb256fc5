#include "testbenches/regress/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "testbenches/jobs/executor.h"

namespace stormsim {

Shard Shard::parse(const std::string& text) {
    constexpr u64 kMostShards = 100'000;
    const std::size_t slash = text.find('/');
    if (slash == std::string::npos) {
        throw InputError(fmt::format("--shard: {} is not of the form I/N, as in 1/4", in_quotes(text)));
    }
    const u64 count = parse_count("--shard", text.substr(slash + 1), kMostShards);
    return {parse_count("--shard", text.substr(0, slash), count), count};
}

std::string Shard::text() const { return fmt::format("{}/{}", index, count); }

std::optional<u64> PlannedCase::seed_of(u64 run) const {
    return first_seed ? std::optional(*first_seed + (run - first_run)) : std::nullopt;
}

std::string PlannedCase::name_of_run(u64 run) const {
    return first_seed ? fmt::format("{}, seed {}", name, *seed_of(run)) : name;
}

void Plan::add(PlannedCase next) {
    next.first_run = runs();
    cases.push_back(std::move(next));
}

std::size_t Plan::case_of(u64 run) const {
    return std::ranges::upper_bound(cases, run, {}, &PlannedCase::first_run) - cases.begin() - 1;
}

Json Plan::json() const {
    Json json = {{"version", kResultVersion}, {"suite", suite}};
    if (microcode_sha256) {
        json["microcode_sha256"] = *microcode_sha256;
    }
    if (!rtl_sha256.empty()) {
        json["rtl_sha256"] = rtl_sha256;
    }
    if (measures_coverage) {
        json["measures_coverage"] = true;
    }
    json["cases"] = Json::array();
    for (const PlannedCase& each : cases) {
        json["cases"].push_back({{"name", each.name},
                                 {"kind", each.kind},
                                 {"rtl", each.rtl},
                                 {"set", each.settings},
                                 {"seed", each.first_seed ? Json(*each.first_seed) : Json()},
                                 {"seeds", each.seeds},
                                 {"input_sha256", each.sha256}});
        if (each.in_loop) {
            json["cases"].back()["in_loop"] = true;
        }
    }
    return json;
}

Plan Plan::from_json(const Json& json) {
    Plan plan{.suite = json.at("suite")};
    if (json.contains("microcode_sha256")) {
        plan.microcode_sha256 = json["microcode_sha256"].get<std::string>();
    }
    plan.rtl_sha256 = json.value("rtl_sha256", plan.rtl_sha256);
    plan.measures_coverage = json.value("measures_coverage", false);
    for (const Json& each : json.at("cases")) {
        const Json& seed = each.at("seed");
        plan.add({each.at("name"), each.at("kind"), each.at("rtl"), each.at("set"),
                  seed.is_null() ? std::nullopt : std::optional(seed.get<u64>()), each.at("seeds"),
                  each.at("input_sha256"), each.value("in_loop", false)});
    }
    return plan;
}

std::map<std::string, std::string> Plan::facts() const {
    std::map<std::string, std::string> facts = {{"the suite", suite}};
    if (microcode_sha256) {
        facts["--microcode"] = *microcode_sha256;
    }
    for (const auto& [name, hash] : rtl_sha256) {
        facts["the RTL for " + name] = hash;
    }
    if (measures_coverage) {
        facts["--coverage"] = "on";
    }
    for (const PlannedCase& each : cases) {
        const std::string start = "case " + each.name;
        facts[start + ", inputs"] = each.sha256;
        facts[start + ", RTL"] = each.rtl + (each.in_loop ? " in the loop" : "");
        if (each.first_seed) {
            facts[start + ", seeds"] =
                fmt::format("{}..{}", *each.first_seed, *each.first_seed + each.seeds - 1);
        }
        for (const std::string& setting : each.settings) {
            const std::size_t equals = setting.find('=');
            facts[start + ", " + setting.substr(0, equals)] = setting.substr(equals + 1);
        }
    }
    return facts;
}

}  // namespace stormsim
