#include "testbenches/cli/command_line.h"
#include "testbenches/jobs/slurm_task.h"
#include "testbenches/sweep/sweep.h"

namespace stormsim {
namespace {

void add_sweep(CommandLine& line) {
    auto& request = line.keep<SweepRequest>();
    CLI::App& command =
        line.add_command("sweep", "Run a scenario at every combination of some parameters' values",
                         [&request] { return run_sweep(request); });
    add_scenario(command, request.scenario, "SCENARIO", "A JSON file; one that holds {} runs the defaults");
    command.add_option("--vary", request.varied, "A parameter and its values; repeatable")
        ->type_name("KEY=VALUES")
        ->allow_extra_args(false);
    add_text(command, "--seeds", request.seeds, "N", "Run each point with seeds S to S+N-1");
    add_text(command, "--rtl", request.rtl, "BLOCKS", "Put RTL in the loop for these blocks");
    add_manifests(command, request.rtl_manifests, request.cache_dir);
    line.add_output(command, request.output);
    add_executor(command, request.executor);
    command.footer(
        "VALUES is a comma list of values and ranges, ends included: 1,2,8 or 1..9:+2 or 64..64KiB:x2.\n"
        "Run again with the same -o, a sweep does only what is missing.");
}

void add_slurm_task(CommandLine& line) {
    auto& folder = line.keep<std::string>();
    auto& task = line.keep<std::string>();
    CLI::App& command = line.add_command("slurm-task", "One task of a job array", [&folder, &task] {
        return Outcome{.verdict = run_slurm_task(folder, task) ? Verdict::Pass : Verdict::Error};
    });
    command.group("");
    command.add_option("FOLDER", folder)->required();
    command.add_option("TASK", task)->required();
}

}  // namespace

void add_executor(CLI::App& command, ExecutorRequest& executor) {
    add_text(command, "-j,--jobs", executor.jobs, "N",
             "Jobs at a time; by default the available cores, or what Slurm grants");
    add_text(command, "--executor", executor.executor, "local|slurm", "Where jobs run; local by default");
    command
        .add_option("--slurm-arg", executor.slurm_arguments,
                    "An option for sbatch, as in --slurm-arg=--partition=night; repeatable")
        ->type_name("ARG")
        ->allow_extra_args(false);
    add_text(command, "--timeout", executor.timeout, "T",
             "Wall time for each job, as in 90s, 10min or 2h; passing it is an error");
}

void add_sweep_commands(CommandLine& line) {
    add_sweep(line);
    add_slurm_task(line);
}

}  // namespace stormsim
