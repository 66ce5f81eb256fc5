#include "testbenches/cli/command_line.h"
#include "testbenches/run/rtl_tools.h"
#include "testbenches/run/run.h"

namespace stormsim {
namespace {

/// For a command that works on RTL with a chip's settings, and runs no workload.
void add_rtl_and_chip(CLI::App& command, RunRequest& request, const char* blocks_help) {
    request.lock_step = true;
    add_scenario(command, request.scenario, "SCENARIO",
                 "Gives the blocks' settings; without one, the defaults");
    command.get_option("SCENARIO")->required(false)->check([](const std::string& name) {
        return name.empty() ? "the name of the file is empty" : "";
    });
    add_text(command, "--rtl", request.rtl, "BLOCKS", blocks_help);
    add_manifests(command, request.rtl_manifests, request.cache_dir);
    command.footer(kBlocksHelp);
}

void add_microcode(CLI::App& command, RunRequest& request) {
    add_text(command, "--microcode", request.microcode, "FILE",
             "An ELF image for the RTL storms, in place of the built-in one");
}

void add_exercise(CommandLine& line) {
    constexpr u64 kMostSteps = 1'000'000'000;
    auto& request = line.keep<RunRequest>();
    auto& steps = line.keep<std::optional<std::string>>();
    auto& search = line.keep<std::optional<std::string>>();
    CLI::App& command = line.add_command(
        "exercise", "Drive RTL blocks alone with random transactions, in lock-step",
        [&request, &steps, &search] {
            return exercise_rtl(request,
                                static_cast<u32>(parse_count("--steps", steps.value_or("2000"), kMostSteps)),
                                search ? parse_count("--search", *search, kMostSteps) : 0);
        });
    add_rtl_and_chip(command, request, "The blocks to drive; all by default");
    add_microcode(command, request);
    add_text(command, "--steps", steps, "N", "Random steps for each block; 2000 by default");
    add_text(
        command, "--search", search, "N",
        "Then search N made-up activations for new ways through the microcode, and run those on the storms");
    line.add_output(command, request.output);
    add_waves(command, request);
    add_coverage(command, request);
}

void add_rtl_build(CommandLine& line, CLI::App& group) {
    auto& request = line.keep<RunRequest>();
    auto& copy_to = line.keep<std::optional<std::string>>();
    CLI::App& command =
        line.add_command(group, "build", "Build the plug-ins that a run will need, and list them",
                         [&request, &copy_to] { return build_rtl(request, copy_to); });
    add_rtl_and_chip(command, request, "The blocks to build; all by default");
    command.add_flag("--waves", request.waves, "For a run with waves");
    command.add_flag("--coverage", request.coverage, "For a run with coverage");
    add_text(command, "--copy-to", copy_to, "DIR",
             "Also copy them here, as into an installation's lib/stormsim");
}

void add_rtl_lint(CommandLine& line, CLI::App& group) {
    auto& request = line.keep<RunRequest>();
    CLI::App& command = line.add_command(group, "lint", "Show Verilator's warnings, with -Wall",
                                         [&request] { return lint_rtl(request); });
    add_rtl_and_chip(command, request, "The blocks to check; all by default");
}

void add_rtl_export(CommandLine& line, CLI::App& group) {
    auto& output = line.keep<OutputRequest>();
    CLI::App& command =
        line.add_command(group, "export", "Write the bundled RTL, its manifests and the layout packages",
                         [&output] { return export_rtl(output); });
    line.add_output(command, output);
    command.get_option("--output")->required();
    command.remove_option(command.get_option("--json"));
}

}  // namespace

void add_manifests(CLI::App& command, std::vector<std::string>& manifests,
                   std::optional<std::string>& cache_dir) {
    command.add_option("--rtl-manifest", manifests, "Your own RTL for a block or a handler; repeatable")
        ->type_name("FILE")
        ->allow_extra_args(false);
    add_text(command, "--cache-dir", cache_dir, "DIR", "Where Verilated builds are kept");
}

void add_own_rtl(CLI::App& command, RunRequest& request) {
    add_manifests(command, request.rtl_manifests, request.cache_dir);
    add_microcode(command, request);
}

void add_coverage(CLI::App& command, RunRequest& request) {
    command.add_flag(
        "--coverage", request.coverage,
        "Measure handler paths, protocol events, RTL lines and toggles; DIR/coverage.json lists them");
    command.add_flag("--coverage-points", request.coverage_points)->group("")->needs("--coverage");
}

void add_waves(CLI::App& command, RunRequest& request) {
    constexpr u64 kMostCycles = 1'000'000'000;
    command.add_flag("--waves", request.waves, "Write the RTL's signals to DIR/waves.fst")->needs("--output");
    command
        .add_option_function<std::string>(
            "--waves-window",
            [&request](const std::string& text) {
                request.waves_window = Cycles(parse_count("--waves-window", text, kMostCycles));
            },
            "Write only so many cycles before the first mismatch, if there is one")
        ->type_name("CYCLES")
        ->needs("--output");
}

void add_rtl_commands(CommandLine& line) {
    add_exercise(line);
    CLI::App& group = line.add_group("rtl", "Build, lint and export RTL");
    add_rtl_build(line, group);
    add_rtl_lint(line, group);
    add_rtl_export(line, group);
}

}  // namespace stormsim
