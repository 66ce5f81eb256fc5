// The input is a scenario file, in a folder with one file of each kind that it can name.

#include "testbenches/scenario/scenario.h"

#include "models/base/whole_file.h"
#include "models/io/text.h"
#include "testbenches/fuzz/target.h"
#include "testbenches/scenario/presets.h"
#include "testbenches/workload/workload_plan.h"

namespace stormsim::fuzz::scenario {
namespace {

void furnish_folder() {
    for (const std::string& file : vector_files("scenarios", ".txt")) {
        scratch_file(std::filesystem::path(file).filename(), read_whole_file(file, 1_MiB));
    }
    scratch_file("base.json", R"({"extends": "100g", "workload": {"size_cdf": "mixed_sizes.txt"}})");
    scratch_file("cycle.json", R"({"extends": "scenario.json"})");
    // Only their names matter here.
    for (const Parameter& parameter : parameters()) {
        if (parameter.kind == Parameter::Kind::Path) {
            scratch_file(Scenario::name_of_copy(parameter.key), "");
        }
    }
}

/// A fuzzer must not open whatever path it makes up.
bool stays_in_folder(const InputFile& file) {
    return std::ranges::none_of(json_entries(file), [](const Entry& entry) {
        return entry.key != "$schema" &&
               (trimmed(entry.text).starts_with('/') || entry.text.find("..") != std::string::npos);
    });
}

std::optional<Scenario> read(std::string_view text) {
    const InputFile file{scratch_file("scenario.json", text), std::string(text)};
    try {
        if (!stays_in_folder(file)) {
            return std::nullopt;
        }
        Scenario scenario;
        scenario.read(file.path);
        return scenario;
    } catch (const InputError& error) {
        require_place(error, scratch_path(""));
        return std::nullopt;
    }
}

/// Planning takes time for each QP and message, up to limits that are far beyond a fuzzer's patience.
bool is_small(const SystemConfig& config) {
    constexpr u32 kNodesAtMost = 16;
    constexpr u32 kQpsAtMost = 256;
    return config.nodes.size() <= kNodesAtMost && config.workload.qps <= kQpsAtMost;
}

/// All that a run does before it builds the system.
void plan(const Scenario& scenario) {
    try {
        if (const SystemConfig config = scenario.config(); is_small(config)) {
            validate(config);
            require(stall_limit(config) > 0s && longest_transit(config) > 0s,
                    "the run's time limits are ahead");
        }
    } catch (const InputError& error) {
        static_cast<void>(scenario.places_in(error.what()));
    }
}

}  // namespace

void check(Input input) {
    [[maybe_unused]] static const bool kFurnished = (furnish_folder(), true);
    const std::optional<Scenario> scenario = read(text_of(input));
    if (!scenario) {
        return;
    }
    plan(*scenario);
    // This takes as long as a hundred refusals, so the input's length picks a share.
    if (input.size() % 4 == 0) {
        const std::string resolved = scenario->resolved_json();
        Scenario again;
        again.read(scratch_file("resolved.json", resolved));
        require(again.resolved_json() == resolved, "a resolved scenario resolves to itself");
    }
}

void seed(Seeds& seeds) {
    seeds.add_vectors("scenarios", ".json");
    seeds.add_vectors("scenarios/published", ".json");
    seeds.add_vectors("presets", ".json");
    seeds.inputs.emplace_back(R"({"extends": "base.json", "nodes": [{}, {"pcie": {"gen": 4}}]})");
    seeds.words = {R"("extends":"cycle.json",)",
                   R"("nodes":[{},{}],)",
                   "nodes.1.",
                   "auto",
                   "null",
                   "none",
                   "true",
                   "KiB",
                   "GB",
                   "Gb/s",
                   "MHz",
                   "us",
                   "ps",
                   "cycles",
                   "%",
                   "e-9",
                   "e19",
                   "0x",
                   "/*",
                   "\\u0000",
                   "\xef\xbb\xbf",
                   "\r\n"};
    seeds.words.insert(seeds.words.end(), std::begin(kPresetNames), std::end(kPresetNames));
    // Whole members, each at the ends of its range. libFuzzer takes no word above 64 bytes.
    for (const Parameter& parameter : parameters()) {
        std::vector<std::string> values = parameter.choices;
        if (parameter.kind == Parameter::Kind::Flag) {
            values = {"true", "false"};
        } else if (parameter.kind == Parameter::Kind::Path) {
            values = {"flows.txt", "mixed_sizes.txt", "two_racks.txt"};
        } else if (values.empty()) {
            values = {parameter.format(parameter.min), parameter.format(parameter.max)};
        }
        for (const std::string& value : values) {
            if (std::string word = '"' + parameter.key + "\":\"" + value + "\","; word.size() <= 64) {
                seeds.words.push_back(std::move(word));
            }
        }
    }
}

}  // namespace stormsim::fuzz::scenario
