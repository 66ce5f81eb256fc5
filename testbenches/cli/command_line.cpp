#include "testbenches/cli/command_line.h"

#include <fcntl.h>
#include <unistd.h>

#include "models/base/input_error.h"
#include "models/io/text.h"

namespace stormsim {

CommandLine::CommandLine()
    : app_("A cycle-approximate model of an RDMA NIC, checked against RTL", "stormsim"),
      standard_output_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) {
    app_.set_version_flag("--version", std::string("stormsim ") + program_version());
    app_.require_subcommand(1);
    add_run_commands(*this);
    add_exec_command(*this);
    add_rtl_commands(*this);
    add_trace_commands(*this);
    add_sweep_commands(*this);
    add_regress_commands(*this);
    add_checking_commands(*this);
    add_report_commands(*this);
    app_.footer(
        "Exit codes: 0 pass, 1 a check failed, 2 bad input, 3 hang, 4 the tool or its environment failed.");
}

CLI::App& CommandLine::add_command(const char* name, const char* help, Action action) {
    return add_command(app_, name, help, std::move(action));
}

CLI::App& CommandLine::add_group(const char* name, const char* help) {
    return *app_.add_subcommand(name, help)->require_subcommand(1);
}

CLI::App& CommandLine::add_command(CLI::App& group, const char* name, const char* help, Action action) {
    return *group.add_subcommand(name, help)->callback([this, action = std::move(action)] {
        chosen_ = action;
    });
}

void CommandLine::add_json(CLI::App& command, bool& json) {
    command.add_flag_callback(
        "--json", [this, &json] { json_ = json = true; }, "Print the result as JSON, and nothing else");
}

void add_folder(CLI::App& command, OutputRequest& output) {
    add_text(command, "-o,--output", output.folder, "DIR", "Write the result files into this folder")
        ->check([](const std::string& name) {
            return name.empty() ? "the name of the output folder is empty" : "";
        });
    command.add_flag("--force", output.force, "Use an output folder that is not empty");
}

void CommandLine::add_output(CLI::App& command, OutputRequest& output) {
    add_folder(command, output);
    add_json(command, output.json);
}

CommandLine::Action CommandLine::parse(int argc, const char* const* argv) {
    try {
        app_.parse(argc, argv);
    } catch (const CLI::Success& answer) {
        app_.exit(answer);
        return {};
    } catch (const CLI::ParseError& error) {
        std::string words;
        for (const CLI::App* at = &app_; !at->get_subcommands().empty();) {
            at = at->get_subcommands()[0];
            words += at->get_name() + " ";
        }
        if (!words.empty()) {
            throw InputError(std::string(error.what()) + "; see `stormsim " + words + "--help`");
        }
        for (const CLI::App* each :
             app_.get_subcommands([](CLI::App* app) { return !app->get_group().empty(); })) {
            words += (words.empty() ? "" : ", ") + each->get_name();
        }
        throw InputError((argc > 1 ? in_quotes(argv[1]) + " is not a command" : "no command given") +
                         "; the commands are " + words + ". See `stormsim --help`");
    }
    return chosen_;
}

CLI::Option* add_text(CLI::App& command, const char* name, std::optional<std::string>& text,
                      const char* value_name, const char* help) {
    return command
        .add_option_function<std::string>(
            name, [&text](const std::string& value) { text = value; }, help)
        ->type_name(value_name);
}

void add_scenario(CLI::App& command, ScenarioRequest& scenario, const char* name, const char* help) {
    command.add_option(name, scenario.file, help)->required()->type_name("");
    add_settings(command, scenario);
}

void add_settings(CLI::App& command, ScenarioRequest& scenario) {
    command.add_option("--set", scenario.settings, "Override a parameter; repeatable. `params` lists them")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    add_text(command, "--seed", scenario.seed, "S", "Override the seed");
}

}  // namespace stormsim
