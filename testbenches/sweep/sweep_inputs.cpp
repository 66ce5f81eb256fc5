#include "testbenches/sweep/sweep_inputs.h"

#include <fmt/core.h>

#include "models/base/input_error.h"
#include "models/io/regular_file.h"
#include "models/io/text.h"
#include "rtl_bridge/choice.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/jobs/shell_words.h"
#include "testbenches/run/run.h"
#include "testbenches/script/settings.h"

namespace stormsim {
namespace {

constexpr const char* kResolved = "scenario.json";
constexpr Bytes kLargestCopy = 64_MiB;
constexpr u64 kMostPointsCheckedFirst = 256;

/// Empty unless the value is a file.
std::string copy_of_value(const Axis& axis, u64 index) {
    return std::holds_alternative<std::string>(axis.value(index))
               ? fmt::format("varied-{}-{}", index + 1, Scenario::name_of_copy(axis.key()))
               : "";
}

Scenario read_base(const ScenarioRequest& request) {
    require_regular_file(request.file);
    return read_scenario(request);
}

}  // namespace

SweepInputs::SweepInputs(const SweepRequest& request)
    : request_(request.scenario),
      plan_{.axes = {request.varied.begin(), request.varied.end()},
            .seeds = parse_count("--seeds", request.seeds.value_or("1"), SweepPlan::kMostRuns),
            .rtl = request.rtl},
      base_(read_base(request_)),
      rtl_(request.rtl_manifests, request.cache_dir),
      files_(base_.files()) {
    plan_.first_seed = base_.config().seed;
    plan_.check();
    if (!plan_.rtl && !rtl_.manifests().empty()) {
        plan_.rtl = rtl_.own_blocks();
    }
    if (plan_.rtl) {
        choose_rtl(plan_.rtl, rtl_.manifests());
    }
    if (plan_.varies("seed") && (request.seeds || request_.seed)) {
        throw InputError("--vary: seed is also given by --seed or --seeds; use one or the other");
    }
    if (plan_.varies("workload.script")) {
        throw InputError(
            "--vary: workload.script cannot be varied, because each script brings settings of its own; sweep "
            "one script at a time, or list them in a suite for `regress`");
    }
    check_settings();
    copy_files();

    u64 invalid = 0;
    while (invalid < lesser(plan_.points(), kMostPointsCheckedFirst) && fault_of(invalid)) {
        ++invalid;
    }
    if (invalid == plan_.points()) {
        throw InputError("no point of the sweep is valid; in the first, " + fault_of(0).value());
    }
    if (plan_.rtl) {
        build_rtl_of_points();
    }
}

void SweepInputs::build_rtl_of_points() {
    const std::set<std::string> keys = rtl_.keys_of(*plan_.rtl);
    std::set<std::vector<u64>> seen;
    for (u64 point = 0; point < plan_.points(); ++point) {
        std::vector<u64> indices = plan_.indices_of(point);
        for (std::size_t axis = 0; axis < indices.size(); ++axis) {
            indices[axis] = keys.contains(without_node(plan_.axes[axis].key())) ? indices[axis] : 0;
        }
        if (!seen.contains(indices) && !fault_of(point)) {
            rtl_.need(*plan_.rtl, config_of(point));
            seen.insert(indices);
        }
    }
    rtl_.build({});
    std::ranges::move(rtl_.files(), std::back_inserter(files_));
}

void SweepInputs::check_settings() const {
    for (const std::string_view setting : request_.settings) {
        if (const std::string_view key = trimmed(setting.substr(0, setting.find('='))); plan_.varies(key)) {
            throw InputError(fmt::format("--vary: {} is also given by --set; use one or the other", key));
        }
    }
    // In one layer, as in the command that repeats a run, so that keys which displace each other are refused.
    std::vector<std::string> settings = plan_.settings_of(0);
    settings.insert(settings.end(), request_.settings.begin(), request_.settings.end());
    Scenario first = read_scenario({.file = request_.file});
    first.set(settings, "--vary");
    if (!first.config().workload.script.empty()) {
        script::refuse_workload_settings(settings);
    }
    for (std::string note : first.notes()) {
        for (const Axis& axis : plan_.axes) {
            if (const std::string start = "--set " + axis.key() + ' '; note.starts_with(start)) {
                // Its rows would be labelled with a value that the node did not have.
                throw InputError(fmt::format("{}; remove that value, or vary nodes.N.{}",
                                             note.replace(0, start.find(' '), "--vary"), axis.key()));
            }
        }
        tell_user("note: " + note);
    }
    for (const Axis& axis : plan_.axes) {
        for (const std::string& note : axis.notes()) {
            tell_user("note: " + note);
        }
    }
}

void SweepInputs::copy_files() {
    const auto copy = [this](const std::string& name, const std::string& path) {
        copies_[name] = files_.emplace_back(InputFile::read(path, kLargestCopy)).contents;
    };
    copies_[kResolved] = base_.resolved_json();
    for (const auto& [key, path] : base_.named_files()) {
        copy(Scenario::name_of_copy(key), path);
    }
    for (const Axis& axis : plan_.axes) {
        for (u64 index = 0; axis.parameter().kind == Parameter::Kind::Path && index < axis.size(); ++index) {
            if (const std::string name = copy_of_value(axis, index); !name.empty()) {
                Scenario().set(std::vector{axis.key() + '=' + axis.text(index)}, "--vary");
                copy(name, axis.text(index));
            }
        }
    }
}

JobManifest SweepInputs::manifest() const {
    JobManifest manifest{.command = "sweep"};
    for (const Entry& entry : json_entries({kResolved, copies_.at(kResolved)})) {
        if (entry.shape == Entry::Shape::Scalar) {
            manifest.facts[entry.key] = entry.text;
        }
    }
    plan_.store_in(manifest);
    for (const auto& [name, hash] : rtl_.hashes()) {
        manifest.facts["the RTL for " + name] = hash;
    }
    return manifest;
}

SystemConfig SweepInputs::config_of(u64 point) const {
    Scenario scenario = base_;
    scenario.set(plan_.settings_of(point), "--vary");
    return scenario.config();
}

std::optional<std::string> SweepInputs::fault_of(u64 point) const {
    try {
        validate(config_of(point));
    } catch (const InputError& error) {
        return error.what();
    }
    return std::nullopt;
}

std::vector<std::string> SweepInputs::run_words(const std::string& file,
                                                const std::vector<std::string>& settings, u64 run,
                                                bool elsewhere) const {
    std::vector<std::string> words = {"run", file};
    for (const std::string& setting : settings) {
        words.insert(words.end(), {"--set", setting});
    }
    words.insert(words.end(), {"--seed", std::to_string(plan_.seed_of(run))});
    if (plan_.rtl) {
        std::ranges::move(rtl_.arguments(*plan_.rtl, elsewhere), std::back_inserter(words));
    }
    return words;
}

std::vector<std::string> SweepInputs::arguments(u64 run) const {
    std::vector<std::string> settings;
    for (const u64 index : plan_.indices_of(plan_.point_of(run))) {
        const Axis& axis = plan_.axes[settings.size()];
        const std::string copy = copy_of_value(axis, index);
        settings.push_back(axis.key() + '=' + (copy.empty() ? axis.text(index) : copy));
    }
    std::vector<std::string> words = run_words(kResolved, settings, run, /*elsewhere=*/true);
    words.emplace_back("--json");
    return words;
}

std::string SweepInputs::command(u64 run) const {
    std::vector<std::string> settings = plan_.settings_of(plan_.point_of(run));
    settings.insert(settings.begin(), request_.settings.begin(), request_.settings.end());
    return "stormsim " + shell_words(run_words(request_.file, settings, run, /*elsewhere=*/false));
}

}  // namespace stormsim
