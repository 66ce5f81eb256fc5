#include <filesystem>

#include "models/base/input_error.h"
#include "testbenches/capture/capture_replay.h"
#include "testbenches/cli/command_line.h"
#include "testbenches/replay/option_values.h"
#include "testbenches/replay/requests.h"
#include "testbenches/report/parameter_list.h"
#include "testbenches/run/run.h"
#include "testbenches/scenario/scenario_schema.h"
#include "testbenches/script/parser.h"

namespace stormsim {
namespace {

enum class Simulation : u8 { Run, Cosim, Replay };

Outcome simulate_as_asked(const ReplayRequest& request, Simulation kind) {
    const RunRequest& run = request.run;
    const std::string& file = run.scenario.file;
    if (!run.uses_rtl() && (run.waves || run.waves_window || run.microcode)) {
        throw InputError(std::string(run.microcode ? "--microcode" : "--waves") +
                         " applies to RTL only; add --rtl storms, or use cosim");
    }
    // A trace cannot be read from a pipe, so a pipe can only be meant as a capture.
    if (std::error_code error;
        is_capture_file(file) ||
        (kind == Simulation::Replay && !script::is_script(file) && std::filesystem::is_fifo(file, error))) {
        if (kind == Simulation::Run) {
            throw InputError(file + " is a packet capture; use replay or cosim");
        }
        if (request.node || request.channels || request.timing_tolerance || request.fail_on_race) {
            throw InputError(
                "--node, --channels, --timing-tolerance and --fail-on-race apply to traces, and " + file +
                " is a packet capture");
        }
        return replay_capture(run, request.allow_truncated);
    }
    if (kind == Simulation::Replay ? !script::is_script(file) : is_trace_file(file)) {
        if (kind == Simulation::Run) {
            throw InputError(file + " is a trace; use replay or cosim");
        }
        return replay_trace(request);
    }
    if (request.node || request.channels || request.timing_tolerance || request.allow_truncated ||
        request.fail_on_race) {
        throw InputError(
            "--node, --channels, --timing-tolerance, --allow-truncated and --fail-on-race apply to traces, "
            "and " +
            file + " is none");
    }
    return run_scenario(run);
}

void add_extra_files(CLI::App& command, RunRequest& request) {
    add_recordings(command, request);
    add_waves(command, request);
    add_coverage(command, request);
    command
        .add_flag("--timeline", request.timeline,
                  "Write what each block did to DIR/timeline.json, for Perfetto")
        ->needs("--output");
    command
        .add_option_function<std::string>(
            "--timeline-start",
            [&request](const std::string& text) {
                request.timeline_start = parse_time_option("--timeline-start", text);
            },
            "Start the timeline so long after the first post")
        ->type_name("TIME")
        ->needs("--timeline");
}

void add_simulation(CommandLine& line, Simulation kind, const char* name, const char* help, const char* input,
                    const char* input_help) {
    auto& request = line.keep<ReplayRequest>();
    RunRequest& run = request.run;
    run.lock_step = kind == Simulation::Cosim;
    CLI::App& command =
        line.add_command(name, help, [&request, kind] { return simulate_as_asked(request, kind); });
    add_scenario(command, run.scenario, input, input_help);
    add_text(command, "--rtl", run.rtl, "BLOCKS",
             run.lock_step ? "The blocks to check; all by default" : "Put RTL in the loop for these blocks");
    add_own_rtl(command, run);
    line.add_output(command, run.output);
    add_extra_files(command, run);
    if (kind != Simulation::Run) {
        add_text(command, "--node", request.node, "N", "Replay only this node of a trace");
        add_text(command, "--channels", request.channels, "NAMES", "Replay only these channels of a trace");
        add_text(
            command, "--timing-tolerance", request.timing_tolerance, "T",
            "Fail if timing differs from the trace's by more than this time, or this percentage of its span");
        command.add_flag("--allow-truncated", request.allow_truncated,
                         "Accept a trace or capture that was cut off");
        command.add_flag("--fail-on-race", request.fail_on_race,
                         "Fail if a legal race leaves the rest of a trace uncompared");
    }
    command.footer(std::string(kBlocksHelp) + '\n' + kChannelsHelp);
}

void add_calibrate(CommandLine& line) {
    auto& request = line.keep<RunRequest>();
    CLI::App& command = line.add_command("calibrate", "Measure handler costs on the RTL",
                                         [&request] { return calibrate_storms(request); });
    add_own_rtl(command, request);
    line.add_output(command, request.output);
}

void add_params(CommandLine& line) {
    auto& prefix = line.keep<std::string>();
    auto& json = line.keep<bool>();
    auto& schema = line.keep<bool>();
    CLI::App& command = line.add_command("params", "List parameters with unit, default, range and source",
                                         [&prefix, &json, &schema] {
                                             return Outcome{.text = schema ? scenario_schema()
                                                                    : json ? parameter_list_json(prefix)
                                                                           : parameter_list(prefix)};
                                         });
    command.add_option("PREFIX", prefix, "Only keys that start with this")->type_name("");
    command.add_flag("--schema", schema, "Print a JSON Schema of scenario files, for editors")
        ->excludes("PREFIX");
    line.add_json(command, json);
}

}  // namespace

void add_recordings(CLI::App& command, RunRequest& request) {
    command.add_flag("--pcap", request.pcap, "Write every frame to DIR/wire.pcap")->needs("--output");
    command.add_flag("--trace", request.trace, "Record the chips' edges and storms in DIR/trace.jsonl.zst")
        ->needs("--output");
    add_text(command, "--trace-channels", request.trace_channels, "NAMES", "Record only these")
        ->needs("--trace");
}

void add_run_commands(CommandLine& line) {
    add_simulation(line, Simulation::Run, "run", "Simulate a scenario or a verbs script", "SCENARIO",
                   "A JSON file, of which {} runs the defaults, or a .verbs script");
    add_simulation(line, Simulation::Cosim, "cosim", "Check the model against RTL in lock-step", "SCENARIO",
                   "A JSON file, a .verbs script, a trace or a capture");
    add_simulation(
        line, Simulation::Replay, "replay",
        "Drive the chip from a trace or a packet capture, and compare what it does", "TRACE",
        "A trace, plain or compressed with zstd, a pcap or pcapng file of iWARP, or a .verbs script");
    add_calibrate(line);
    add_params(line);
}

}  // namespace stormsim
