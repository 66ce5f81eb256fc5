#include "testbenches/cli/command_line.h"
#include "testbenches/regress/regress.h"

namespace stormsim {
namespace {

void add_regress(CommandLine& line) {
    auto& request = line.keep<RegressRequest>();
    CLI::App& command = line.add_command("regress", "Run a suite of cases and seeds, model against RTL",
                                         [&request] { return run_regression(request); });
    add_scenario(command, request.suite, "SUITE", "A JSON file of cases, such as vectors/suites/smoke.json");
    command.get_option("--seed")->description("The first seed of every case");
    add_text(command, "--seeds", request.seeds, "N", "How many seeds every case runs");
    add_text(command, "--case", request.only_case, "NAME", "Run only this case");
    add_text(command, "--shard", request.shard, "I/N",
             "Run only part I of N, counted from 1; `merge` joins them");
    add_text(command, "--rtl", request.rtl, "BLOCKS",
             "The blocks to check in every case; `none` runs the model alone");
    add_text(command, "--microcode", request.microcode, "FILE",
             "An ELF image for the RTL storms, in place of the built-in one");
    add_manifests(command, request.rtl_manifests, request.cache_dir);
    command.add_flag("--coverage", request.coverage,
                     "Merge the coverage of the runs that pass, and hold it against the suite's goals");
    line.add_output(command, request.output);
    add_text(command, "--keep", request.keep, "N",
             "Failures of each signature that get a trace and waves; 3 by default")
        ->needs("--output");
    add_executor(command, request.executor);
}

void add_merge(CommandLine& line) {
    auto& folders = line.keep<std::vector<std::string>>();
    auto& output = line.keep<OutputRequest>();
    CLI::App& command = line.add_command("merge", "Join the shards of a regression",
                                         [&folders, &output] { return merge_shards(folders, output); });
    command.add_option("DIR", folders, "The folder of each shard")->required()->type_name("");
    line.add_output(command, output);
    command.get_option("--output")->required();
}

}  // namespace

void add_regress_commands(CommandLine& line) {
    add_regress(line);
    add_merge(line);
}

}  // namespace stormsim
