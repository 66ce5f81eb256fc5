#include "testbenches/capture/capture_replay.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "testbenches/capture/capture_report.h"
#include "testbenches/capture/player.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/profile/timeline.h"
#include "testbenches/replay/recorder.h"
#include "testbenches/run/chip_rtl.h"
#include "testbenches/run/run.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim {
namespace capture {
namespace {

std::string_view key_of(std::string_view setting) { return trimmed(setting.substr(0, setting.find('='))); }

std::optional<Protocol> wanted_protocol(const ScenarioRequest& request) {
    if (std::ranges::count(request.settings, "protocol", key_of) == 0) {
        return std::nullopt;
    }
    Scenario scenario;
    lay_command_line(scenario, request);
    return scenario.config().protocol;
}

CaptureReport read_capture(const ScenarioRequest& request, bool allow_truncated,
                           std::vector<InputFile>& inputs) {
    CaptureReport result{.findings = {request.file, allow_truncated}};
    CaptureFile file(request.file);
    result.traffic = read_traffic(file, wanted_protocol(request), result.findings);
    result.frames = file.frames();
    result.report.input_hashes["capture"] = inputs.emplace_back(file.identity()).hash();
    return result;
}

/// The default chip on a link that takes the capture's frames, with the command line over it.
Scenario scenario_for(const Overview& traffic, const ScenarioRequest& request) {
    const bool is_roce = traffic.protocol == Protocol::Roce;
    // A RoCE port with an IPv6 address has an IPv4 one too, and one without a VLAN takes any tag.
    const Entry entries[] = {
        {.key = "protocol", .text = is_roce ? "roce" : "iwarp", .place = request.file},
        {.key = "link.mtu",
         .text = std::to_string(std::min(traffic.mtu, 9600_B).count()),
         .place = request.file},
        {.key = "ip.version", .text = traffic.has_ipv6 ? "ipv6" : "ipv4", .place = request.file},
        {.key = "ip.vlan", .text = "0", .place = request.file}};
    Scenario scenario;
    scenario.apply(entries, {});
    lay_command_line(scenario, request);
    if (is_roce) {
        scenario.apply(entries, {});
    }
    // The replay takes the network's place.
    const Entry direct[] = {{.key = "fabric.topology", .text = "direct", .place = request.file},
                            {.key = "fabric.topology_file", .text = "none", .place = request.file},
                            {.key = "fabric.nodes", .text = "2", .place = request.file}};
    scenario.apply(direct, {});
    validate(scenario.config());
    return scenario;
}

void warn_of_idle_settings(const ScenarioRequest& request, Protocol protocol, Findings& findings) {
    constexpr std::string_view kHeeded[] = {
        "link.rate",          "link.mtu",         "tcp.window",   "tcp.nagle",       "tcp.ack_delay",
        "tcp.initial_window", "tcp.ack_interval", "iwarp.mulpdu", "tcp.ack_on_push", "iwarp.terminate_codes"};
    constexpr std::string_view kRecorded[] = {"workload", "roce", "link", "fabric", "ip", "tcp", "iwarp"};
    for (const std::string_view setting : request.settings) {
        const std::string_view key = key_of(setting);
        const bool is_heeded =
            protocol == Protocol::Roce ? key == "link.rate" : std::ranges::count(kHeeded, key) > 0;
        if (std::ranges::count(kRecorded, key.substr(0, key.find('.'))) > 0 && !is_heeded) {
            findings.warn(0, fmt::format("--set {} has no effect on the replay of a capture", key));
        }
    }
}

class CaptureJob {
  public:
    /// Reads and checks the inputs before it touches the output folder.
    CaptureJob(const RunRequest& request, bool allow_truncated)
        : request_(request),
          allow_truncated_(allow_truncated),
          result_(read_capture(request.scenario, allow_truncated, inputs_)),
          scenario_(scenario_for(result_.traffic->overview, request.scenario)),
          config_(scenario_.config()),
          rtl_(request, scenario_, inputs_, result_.report) {
        warn_of_idle_settings(request.scenario, config_.protocol, result_.findings);
        if (const OutputRequest& output = request.output; output.folder) {
            folder_.emplace(*output.folder, output.force, inputs_);
        }
    }

    Outcome run() {
        rtl_.start(folder_ ? &*folder_ : nullptr,
                   [this](const RunRequest& again) { replay_capture(again, allow_truncated_); });
        rtl_.simulate([this] { simulate_with_files(); });
        rtl_.finish();
        RunResult& run = result_.report.run;
        std::ranges::move(result_.findings.warnings(), std::back_inserter(run.warnings));
        std::ranges::move(result_.findings.failures(), std::back_inserter(run.failures));
        conclude(result_.report);
        const std::string json = result_json(result_);
        if (folder_) {
            folder_->commit(json, progress_.elapsed_seconds());
        }
        return {result_.report.verdict, request_.output.json ? json : summary(result_)};
    }

  private:
    void simulate_with_files() {
        RunOptions options{.make_core = rtl_.factory(),
                           .progress = [this](const Progress& progress) { show(progress); },
                           .stop = rtl_.stop_token(),
                           .attachments = rtl_.attachments()};
        std::optional<Recorder> recorder;
        if (request_.trace) {
            recorder.emplace(folder_.value().stage(kTraceFileName), rtl_.trace_header(scenario_));
            recorder->attach_to(options);
        }
        std::optional<Timeline> timeline;
        if (request_.timeline) {
            options.attachments.push_back(&timeline.emplace(TimelineOptions{
                .file = folder_.value().stage("timeline.json"), .start = request_.timeline_start}));
        }
        if (request_.pcap) {
            options.pcap = folder_.value().stage("wire.pcap");
        }
        result_.report.run = play(*result_.traffic, config_, options, result_.findings);
        if (recorder) {
            recorder->close(result_.report.run.status == RunStatus::Pass);
        }
        if (const auto warning = timeline ? timeline->close() : std::nullopt) {
            result_.findings.warn(0, *warning);
        }
    }

    void show(const Progress& progress) {
        if (progress_.due()) {
            progress_.show(fmt::format("{:.0f}% of the capture", 100 * progress.fraction));
        }
    }

    const RunRequest& request_;
    bool allow_truncated_;
    ProgressLine progress_;
    std::vector<InputFile> inputs_;
    CaptureReport result_;
    Scenario scenario_;
    SystemConfig config_;
    std::optional<OutputFolder> folder_;
    ChipRtl rtl_;
};

}  // namespace
}  // namespace capture

bool is_capture_file(const std::string& path) { return capture::CaptureFile::is_one(path); }

Outcome replay_capture(const RunRequest& request, bool allow_truncated) {
    return capture::CaptureJob(request, allow_truncated).run();
}

}  // namespace stormsim
