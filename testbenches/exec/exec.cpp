// `stormsim exec`, from its options to its files.

#include "testbenches/exec/exec.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "testbenches/exec/protocol.h"
#include "testbenches/exec/session.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/replay/recorder.h"
#include "testbenches/run/chip_rtl.h"
#include "testbenches/run/run.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim::exec {
namespace {

/// Throws InputError, or returns warnings.
std::vector<std::string> check_system(const Scenario& scenario, const SystemConfig& config) {
    require_providers(config);
    for (const NodeConfig& node : config.nodes) {
        if (node.chip.doorbell.overflow == DoorbellOverflow::Drop) {
            throw InputError(
                "exec needs doorbell.overflow=stall: it cannot ring a program's doorbells again");
        }
    }
    std::vector<std::string> warnings = validate(config);
    std::erase_if(warnings, [](const std::string& line) {
        return line.find("workload.") != std::string::npos || line.starts_with("roce.cm_timeout and");
    });
    std::string program_keys;
    for (const Parameter& parameter : parameters()) {
        if (parameter.key.starts_with("workload.") || parameter.key == "i40iw.skip_doorbells" ||
            (parameter.key.starts_with("roce.") && parameter.key != "roce.ack_interval" &&
             !parameter.key.starts_with("roce.cm_"))) {
            program_keys += parameter.key + ' ';
        }
    }
    for (const std::string& place : scenario.places_in(program_keys)) {
        warnings.push_back(place + ", and has no effect: the program chooses that");
    }
    return warnings;
}

/// Only the program knows its requests and their completions.
std::string exec_json(const Report& report, const ProgramResult& result) {
    Json json = Json::parse(result_json(report));
    for (const char* key :
         {"messages", "payload_bytes", "completions", "data_errors", "order_errors", "path_mtu"}) {
        json.erase(key);
    }
    json["exit_code"] = result.exit_code ? Json(*result.exit_code) : Json();
    json["idle_time_ns"] = in_nanoseconds(result.idle_time);
    if (const std::optional<PeerCounts>& peer = result.peer) {
        json["peer"] = {{"frames_sent", peer->frames_sent},
                        {"frames_received", peer->frames_received},
                        {"frames_refused", peer->frames_refused},
                        {"frames_missed", peer->frames_missed}};
    }
    return json_text(json);
}

void warn_of(const PeerCounts& peer, std::vector<std::string>& warnings) {
    if (peer.frames_refused > 0) {
        warnings.push_back(fmt::format("{} frame(s) of the peer had no Ethernet header, or exceeded link.mtu",
                                       peer.frames_refused));
    }
    if (peer.frames_missed > 0) {
        warnings.push_back(fmt::format("the peer did not take {} frame(s)", peer.frames_missed));
    }
    if (peer.is_gone) {
        warnings.emplace_back("the peer went away before the program ended");
    }
}

int run_or_throw(const ExecRequest& request, int standard_output) {
    const RunRequest& run = request.run;
    const ProgressLine clock;
    const Scenario scenario = read_optional_scenario(run.scenario);
    const SystemConfig config = scenario.config();
    const std::vector<std::string> warnings = check_system(scenario, config);
    if (request.peer && config.fabric.is_switched()) {
        throw InputError("--peer needs fabric.topology=direct");
    }
    if (run.trace) {
        require_traceable(config);
    }
    Report report;
    std::vector<InputFile> inputs = scenario.files();
    ChipRtl rtl(run, scenario, inputs, report);
    report.input_hashes["scenario"] = sha256(scenario.resolved_json());
    std::optional<OutputFolder> folder;
    if (run.output.folder) {
        folder.emplace(*run.output.folder, run.output.force, std::move(inputs));
        folder->write("scenario.json", scenario.resolved_json());
    }
    rtl.start(folder ? &*folder : nullptr, run_scenario);
    RunOptions options{
        .make_core = rtl.factory(), .stop = rtl.stop_token(), .attachments = rtl.attachments()};
    if (run.pcap) {
        options.pcap = folder.value().stage("wire.pcap");
    }
    std::optional<Recorder> recorder;
    if (run.trace) {
        recorder.emplace(folder.value().stage(kTraceFileName), rtl.trace_header(scenario));
        recorder->attach_to(options);
    }
    ProgramResult result;
    rtl.simulate(
        [&] { report.run = (result = serve_program(request, standard_output, config, options)).run; });
    rtl.finish();
    if (recorder) {
        recorder->close(report.run.status == RunStatus::Pass);
    }
    report.run.warnings.insert(report.run.warnings.begin(), warnings.begin(), warnings.end());
    warn_of(result.peer.value_or(PeerCounts{}), report.run.warnings);
    conclude(report);
    const bool is_sound = report.verdict == Verdict::Pass && result.exit_code;
    if (is_sound && *result.exit_code != 0) {
        report.run.failures.push_back(fmt::format("the program exited with {}", *result.exit_code));
        report.verdict = Verdict::Fail;
    }
    if (folder) {
        folder->commit(exec_json(report, result), clock.elapsed_seconds());
    }
    if (!is_sound || !report.rtl.empty() || !report.run.warnings.empty()) {
        fmt::print(stderr, "{}", verdict_summary(report));
    }
    return is_sound ? *result.exit_code : kOwnFailure;
}

}  // namespace

int run_program(const ExecRequest& request, int standard_output) {
    try {
        return run_or_throw(request, standard_output);
    } catch (const InputError& error) {
        fmt::print(stderr, "stormsim: {}\n", error.what());
    } catch (const std::exception& error) {
        fmt::print(stderr, "stormsim: error: {}\n", error.what());
    }
    return kOwnFailure;
}

}  // namespace stormsim::exec
