#include "testbenches/run/run.h"

#include <fmt/core.h>

#include <array>

#include "models/base/input_error.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/profile/profiler.h"
#include "testbenches/replay/recorder.h"
#include "testbenches/report/format.h"
#include "testbenches/report/output_folder.h"
#include "testbenches/report/workload_figures.h"
#include "testbenches/run/chip_rtl.h"
#include "testbenches/scenario/scenario.h"
#include "testbenches/script/parser.h"
#include "testbenches/script/runner.h"
#include "testbenches/script/settings.h"
#include "testbenches/system/simulation.h"
#include "testbenches/topology/load_topology.h"
#include "testbenches/workload/flow_file.h"
#include "testbenches/workload/size_distribution.h"

namespace stormsim {
namespace {

class Job {
  public:
    /// Reads and checks the inputs before it touches the output folder.
    explicit Job(const RunRequest& request)
        : request_(request),
          scenario_(load_scenario(request.scenario)),
          config_(scenario_.config()),
          inputs_(scenario_.files()),
          rtl_(request, scenario_, inputs_, report_) {
        read_inputs();
        if (request.output.folder) {
            folder_.emplace(*request.output.folder, request.output.force, std::move(inputs_));
            for (const auto& [name, contents] : copies_) {
                folder_->write(name, contents);
            }
        }
    }

    Outcome run() {
        rtl_.start(folder_ ? &*folder_ : nullptr, run_scenario);
        RunOptions options{.make_core = rtl_.factory(),
                           .progress = [this](const Progress& progress) { show(progress); },
                           .stop = rtl_.stop_token(),
                           .attachments = rtl_.attachments()};
        if (request_.pcap) {
            options.pcap = folder_.value().stage("wire.pcap");
        }
        Profiler profiler(config_, timeline_options());
        options.attachments.push_back(&profiler);
        options.observer = &profiler;
        std::optional<Recorder> recorder;
        if (request_.trace) {
            recorder.emplace(folder_.value().stage(kTraceFileName), rtl_.trace_header(scenario_));
            recorder->attach_to(options);
        }
        rtl_.simulate([&] {
            report_.run = script_ ? script::run(*script_, config_, options) : simulate(config_, options);
        });
        rtl_.finish();
        if (recorder) {
            recorder->close(report_.run.status == RunStatus::Pass);
        }
        report_.breakdown = profiler.finish(report_.run.warnings);
        conclude(report_);

        const std::string json = result_json(report_);
        if (folder_) {
            if (const std::optional<FlowTimes>& flows = report_.run.details.flow_times) {
                folder_->write("flows.csv", flows_csv(*flows));
            }
            folder_->commit(json, progress_.elapsed_seconds(), report_.run.effort);
        }
        return {report_.verdict, request_.output.json ? json : summary(report_, config_)};
    }

  private:
    void read_inputs() {
        for (const std::string& note : scenario_.notes()) {
            fmt::print(stderr, "stormsim: note: {}\n", note);
        }
        // The hash is of the resolved scenario, so that running that gives the same result again.
        copies_["scenario.json"] = scenario_.resolved_json();
        report_.input_hashes["scenario"] = sha256(copies_["scenario.json"]);
        if (const std::string& path = config_.workload.size_cdf; !path.empty()) {
            copies_[Scenario::name_of_copy("workload.size_cdf")] =
                read_input("size_cdf", path, SizeDistribution::kLargestFile);
        }
        if (const std::string& path = config_.workload.flow_file; !path.empty()) {
            copies_[Scenario::name_of_copy("workload.flow_file")] =
                read_input("flow_file", path, FlowFile::kLargestFile);
        }
        if (const std::optional<InputFile> file = load_topology(config_.fabric, config_.link).file) {
            report_.input_hashes["topology_file"] = file->hash();
            copies_[Scenario::name_of_copy("fabric.topology_file")] = inputs_.emplace_back(*file).contents;
        }
        if (request_.trace) {
            require_traceable(config_);
        }
        if (const std::string& path = config_.workload.script; !path.empty()) {
            copies_[Scenario::name_of_copy("workload.script")] =
                read_input("script", path, script::kLargestFile);
            script_ = script::parse(inputs_.back()).script;
            script::check_protocol(*script_, inputs_.back(), config_.protocol,
                                   {config_.nodes[0].personality, config_.nodes[1].personality});
        }
    }

    std::string read_input(const char* role, const std::string& path, Bytes limit) {
        inputs_.push_back(InputFile::read(path, limit));
        report_.input_hashes[role] = inputs_.back().hash();
        return inputs_.back().contents;
    }

    std::optional<TimelineOptions> timeline_options() {
        if (!request_.timeline) {
            return std::nullopt;
        }
        return TimelineOptions{.file = folder_.value().stage("timeline.json"),
                               .start = request_.timeline_start,
                               .from_first_post = true};
    }

    void show(const Progress& progress) {
        if (progress_.due()) {
            progress_.show(fmt::format("{:.0f}%: {} of {} messages, {} simulated", 100 * progress.fraction,
                                       with_commas(progress.messages), with_commas(progress.total_messages),
                                       rounded(progress.time)));
        }
    }

    const RunRequest& request_;
    ProgressLine progress_;
    Scenario scenario_;
    SystemConfig config_;
    std::optional<script::Script> script_;
    std::vector<InputFile> inputs_;
    std::map<std::string, std::string> copies_;  ///< What reproduces the run, by file name
    std::optional<OutputFolder> folder_;
    Report report_;
    ChipRtl rtl_;
};

}  // namespace

void lay_command_line(Scenario& scenario, const ScenarioRequest& request) {
    scenario.set(request.settings);
    if (request.seed) {
        scenario.set(std::array{"seed=" + *request.seed}, "--seed");
    }
}

Scenario read_optional_scenario(const ScenarioRequest& request) {
    if (!request.file.empty()) {
        return read_scenario(request);
    }
    Scenario scenario;
    lay_command_line(scenario, request);
    return scenario;
}

Scenario read_scenario(const ScenarioRequest& request) {
    Scenario scenario =
        script::read_layers(request.file, [&](Scenario& layers) { lay_command_line(layers, request); });
    if (!scenario.workload().script.empty()) {
        script::refuse_workload_settings(request.settings);
    }
    return scenario;
}

Scenario load_scenario(const ScenarioRequest& request) {
    Scenario scenario = read_scenario(request);
    try {
        validate(scenario.config());
    } catch (const InputError& error) {
        std::string message = error.what();
        for (const std::string& place : scenario.places_in(message)) {
            message += "\n  " + place;
        }
        throw InputError(message);
    }
    return scenario;
}

Outcome run_scenario(const RunRequest& request) { return Job(request).run(); }

}  // namespace stormsim
