#include "models/base/input_error.h"
#include "testbenches/cli/command_line.h"
#include "testbenches/report/parameter_list.h"
#include "testbenches/run/run.h"
#include "testbenches/scenario/quantity.h"
#include "testbenches/scenario/scenario_schema.h"

namespace stormsim {
namespace {

void add_microcode(CLI::App& command, std::optional<std::string>& microcode) {
    add_text(command, "--microcode", microcode, "FILE",
             "An ELF image for the RTL storms, in place of the built-in one");
}

Duration parse_timeline_start(const std::string& text) {
    try {
        return Duration(std::min<u64>(parse_quantity(text, Dimension::Time), Duration::max().count()));
    } catch (const InputError& error) {
        throw InputError(std::string("--timeline-start: ") + error.what());
    }
}

Outcome simulate_as_asked(const RunRequest& request) {
    if (!request.lock_step && !request.rtl && (request.waves || request.microcode)) {
        throw InputError(std::string(request.waves ? "--waves" : "--microcode") +
                         " applies to RTL only; add --rtl storms, or use cosim");
    }
    return run_scenario(request);
}

void add_simulation(CommandLine& line, const char* name, const char* help, bool lock_step) {
    auto& request = line.keep<RunRequest>();
    request.lock_step = lock_step;
    CLI::App& command = line.add_command(name, help, [&request] { return simulate_as_asked(request); });
    add_scenario(command, request.scenario, "SCENARIO", "A JSON file; one that holds {} runs the defaults");
    add_text(command, "--rtl", request.rtl, "BLOCKS",
             lock_step ? "The blocks to check; all by default" : "Put RTL in the loop for these blocks");
    add_microcode(command, request.microcode);
    line.add_output(command, request.output);
    command.add_flag("--pcap", request.pcap, "Write every frame to DIR/wire.pcap")->needs("--output");
    command.add_flag("--waves", request.waves, "Write the RTL's signals to DIR/waves.fst")->needs("--output");
    command
        .add_flag("--timeline", request.timeline,
                  "Write what each block did to DIR/timeline.json, for Perfetto")
        ->needs("--output");
    command
        .add_option_function<std::string>(
            "--timeline-start",
            [&request](const std::string& text) { request.timeline_start = parse_timeline_start(text); },
            "Start the timeline so long after the first post")
        ->type_name("TIME")
        ->needs("--timeline");
    command.footer("BLOCKS is a comma list of tstorm, ustorm, xstorm, cstorm, storms and all.");
}

void add_calibrate(CommandLine& line) {
    auto& request = line.keep<RunRequest>();
    CLI::App& command = line.add_command("calibrate", "Measure handler costs on the RTL", [&request] {
        return calibrate_storms(request.output, request.microcode);
    });
    add_microcode(command, request.microcode);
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

void add_run_commands(CommandLine& line) {
    add_simulation(line, "run", "Simulate a scenario", /*lock_step=*/false);
    add_simulation(line, "cosim", "Check the model against RTL in lock-step", /*lock_step=*/true);
    add_calibrate(line);
    add_params(line);
}

}  // namespace stormsim
