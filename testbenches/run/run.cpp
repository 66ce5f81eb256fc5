#include "testbenches/run/run.h"

#include <fmt/core.h>

#include <array>

#include "models/base/input_error.h"
#include "rtl_bridge/microcode_image.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/profile/profiler.h"
#include "testbenches/report/format.h"
#include "testbenches/report/output_folder.h"
#include "testbenches/run/rtl_blocks.h"
#include "testbenches/scenario/scenario.h"
#include "testbenches/script/parser.h"
#include "testbenches/script/runner.h"
#include "testbenches/script/settings.h"
#include "testbenches/system/simulation.h"
#include "testbenches/workload/size_distribution.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

class Job {
  public:
    /// Reads and checks the inputs before it touches the output folder.
    explicit Job(const RunRequest& request) : request_(request) {
        report_.lock_step = request.lock_step;
        if (request.rtl || report_.lock_step) {
            report_.rtl = parse_rtl_blocks(request.rtl.value_or("all"));
        }
        read_inputs(load_scenario(request.scenario));
        if (request.output.folder) {
            folder_.emplace(*request.output.folder, request.output.force, std::move(inputs_));
            for (const auto& [name, contents] : copies_) {
                folder_->write(name, contents);
            }
        }
    }

    Outcome run() {
        RunOptions options{.progress = [this](const Progress& progress) { show(progress); }};
        if (request_.pcap) {
            options.pcap = folder_.value().stage("wire.pcap");
        }
        Profiler profiler(config_.link.delay, timeline_options());
        options.attachments.push_back(&profiler);
        options.observer = &profiler;
        if (report_.rtl.empty()) {
            options.make_core = model_cores(costs_);
            report_.run = run_system(options);
            report_.image = built_in_image_hash();
        } else {
            simulate_with_rtl(options);
        }
        report_.breakdown = profiler.finish(report_.run.warnings);
        report_.cost_table_image = costs_->image();
        conclude(report_);

        const std::string json = result_json(report_);
        if (folder_) {
            folder_->commit(json, progress_.elapsed_seconds());
        }
        return {report_.verdict, request_.output.json ? json : summary(report_, config_)};
    }

  private:
    void read_inputs(const Scenario& scenario) {
        for (const std::string& note : scenario.notes()) {
            fmt::print(stderr, "stormsim: note: {}\n", note);
        }
        config_ = scenario.config();
        inputs_ = scenario.files();
        // The hash is of the resolved scenario, so that running that gives the same result again.
        copies_["scenario.json"] = scenario.resolved_json();
        report_.input_hashes["scenario"] = sha256(copies_["scenario.json"]);
        if (const std::string& path = config_.workload.size_cdf; !path.empty()) {
            copies_[Scenario::name_of_copy("workload.size_cdf")] =
                read_input("size_cdf", path, SizeDistribution::kLargestFile);
        }
        if (const std::string& path = config_.workload.script; !path.empty()) {
            copies_[Scenario::name_of_copy("workload.script")] =
                read_input("script", path, script::kLargestFile);
            script_ = script::parse(inputs_.back()).script;
        }
        if (const std::string path = scenario.storm_files().cost_table; !path.empty()) {
            const std::string text = read_input("cost_table", path, CostTable::kMostFileSize);
            costs_ = std::make_shared<const CostTable>(CostTable::from_json(text, path));
            copies_[Scenario::name_of_copy("storm.cost_table")] = text;
        }
        if (request_.microcode) {
            read_input("microcode", *request_.microcode, MicrocodeImage::kMostFileSize);
        }
    }

    std::string read_input(const char* role, const std::string& path, Bytes limit) {
        inputs_.push_back(InputFile::read(path, limit));
        report_.input_hashes[role] = sha256(inputs_.back().contents);
        return inputs_.back().contents;
    }

    std::optional<TimelineOptions> timeline_options() {
        if (!request_.timeline) {
            return std::nullopt;
        }
        return TimelineOptions{folder_.value().stage("timeline.json"), request_.timeline_start};
    }

    [[nodiscard]] RunResult run_system(const RunOptions& options) const {
        return script_ ? script::run(*script_, config_, options) : simulate(config_, options);
    }

    void simulate_with_rtl(RunOptions options) {
        std::stop_source stop;
        BridgeOptions wanted{.mode = report_.lock_step ? BridgeMode::LockStep : BridgeMode::InTheLoop,
                             .storms = {},
                             .costs = costs_,
                             .microcode = request_.microcode,
                             .stop = [&stop] { stop.request_stop(); }};
        for (const RtlBlock& block : report_.rtl) {
            wanted.storms.push_back(block.storm);
        }
        if (request_.waves) {
            wanted.waves = folder_.value().stage("waves.fst");
        }
        Bridge bridge(std::move(wanted));
        options.make_core = bridge.factory();
        options.stop = stop.get_token();
        report_.run = run_system(options);

        for (RtlBlock& block : report_.rtl) {
            block.counts = bridge.counts(block.storm);
        }
        report_.first_mismatch = bridge.first_mismatch();
        report_.image = bridge.image_hash();
        report_.waves_cut_short = bridge.waves_cut_short();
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
    SystemConfig config_;
    std::optional<script::Script> script_;
    std::shared_ptr<const CostTable> costs_ = CostTable::built_in();
    std::vector<InputFile> inputs_;
    std::map<std::string, std::string> copies_;  ///< What reproduces the run, by file name
    std::optional<OutputFolder> folder_;
    Report report_;
};

}  // namespace

Scenario read_scenario(const ScenarioRequest& request) {
    Scenario scenario = script::read_layers(request.file, [&](Scenario& layers) {
        layers.set(request.settings);
        if (request.seed) {
            layers.set(std::array{"seed=" + *request.seed}, "--seed");
        }
    });
    if (!scenario.config().workload.script.empty()) {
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
