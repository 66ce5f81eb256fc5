#include "testbenches/cli/arguments.h"

#include <CLI/CLI.hpp>

#include "models/base/input_error.h"
#include "testbenches/report/report.h"
#include "testbenches/scenario/text.h"

namespace stormsim {
namespace {

using Command = Arguments::Command;

/// An empty value, as from an unset shell variable, is kept and refused later, not taken for no option.
CLI::Option* add_text(CLI::App& app, const char* name, std::optional<std::string>& text,
                      const char* value_name, const char* help) {
    return app
        .add_option_function<std::string>(
            name, [&text](const std::string& value) { text = value; }, help)
        ->type_name(value_name);
}

CLI::App& add_command(CLI::App& app, Arguments& arguments, Command command, const char* name,
                      const char* help) {
    CLI::App& subcommand = *app.add_subcommand(name, help);
    subcommand.callback([&arguments, command] { arguments.command = command; });
    subcommand.add_flag("--json", arguments.json, "Print the result as JSON, and nothing else");
    return subcommand;
}

void add_shared_options(CLI::App& app, Arguments& arguments) {
    add_text(app, "-o,--output", arguments.output, "DIR", "Write the result files into this folder");
    app.add_flag("--force", arguments.force, "Use an output folder that is not empty");
    add_text(app, "--microcode", arguments.microcode, "FILE",
             "An ELF image for the RTL storms, in place of the built-in one");
}

void add_simulation_options(CLI::App& app, Arguments& arguments, const char* rtl_help) {
    app.add_option("SCENARIO", arguments.scenario, "A JSON file; one that holds {} runs the defaults")
        ->required()
        ->type_name("");
    app.add_option("--set", arguments.settings, "Override a parameter; repeatable. `params` lists them")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    add_text(app, "--seed", arguments.seed, "S", "Override the seed");
    add_text(app, "--rtl", arguments.rtl, "BLOCKS", rtl_help);
    add_shared_options(app, arguments);
    app.add_flag("--pcap", arguments.pcap, "Write every frame to DIR/wire.pcap")->needs("--output");
    app.add_flag("--waves", arguments.waves, "Write the RTL's signals to DIR/waves.fst")->needs("--output");
    app.footer("BLOCKS is a comma list of tstorm, ustorm, xstorm, cstorm, storms and all.");
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
    Arguments arguments;
    CLI::App app("A cycle-approximate model of an RDMA NIC, checked against RTL", "stormsim");
    app.set_version_flag("--version", std::string("stormsim ") + program_version());
    app.require_subcommand(1);

    add_simulation_options(add_command(app, arguments, Command::Run, "run", "Simulate a scenario"), arguments,
                           "Put RTL in the loop for these blocks");
    add_simulation_options(
        add_command(app, arguments, Command::Cosim, "cosim", "Check the model against RTL in lock-step"),
        arguments, "The blocks to check; all by default");
    add_shared_options(
        add_command(app, arguments, Command::Calibrate, "calibrate", "Measure handler costs on the RTL"),
        arguments);
    add_command(app, arguments, Command::Params, "params",
                "List parameters with unit, default, range and source")
        .add_option("PREFIX", arguments.prefix, "Only keys that start with this")
        ->type_name("");
    app.footer(
        "Exit codes: 0 pass, 1 a check failed, 2 bad input, 3 hang, 4 the tool or its environment failed.");

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& answer) {
        app.exit(answer);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        if (!app.get_subcommands().empty()) {
            throw InputError(std::string(error.what()) + "; see `stormsim " +
                             app.get_subcommands()[0]->get_name() + " --help`");
        }
        throw InputError((argc > 1 ? in_quotes(argv[1]) + " is not a command" : "no command given") +
                         "; the commands are run, cosim, calibrate and params. See `stormsim --help`");
    }
    if (arguments.command == Command::Run && !arguments.rtl && (arguments.waves || arguments.microcode)) {
        throw InputError(std::string(arguments.waves ? "--waves" : "--microcode") +
                         " applies to RTL only; add --rtl storms, or use cosim");
    }
    if (arguments.output == "") {
        throw InputError("-o: the name of the output folder is empty");
    }
    return arguments;
}

}  // namespace stormsim
