#include "testbenches/cli/command_line.h"
#include "testbenches/exec/exec.h"

namespace stormsim {

void add_exec_command(CommandLine& line) {
    auto& request = line.keep<exec::ExecRequest>();
    RunRequest& run = request.run;
    CLI::App& command =
        line.add_command("exec", "Run an unmodified verbs program on the model", [&request, &line] {
            return Outcome{.verdict =
                               static_cast<Verdict>(exec::run_program(request, line.standard_output()))};
        });
    command.add_option("PROGRAM", request.program, "After `--`, the program and its arguments")
        ->required()
        ->type_name("");
    command.add_option("--scenario", run.scenario.file, "Take the settings of this file")->type_name("FILE");
    add_settings(command, run.scenario);
    command.add_flag("--simulated-clock", request.simulated_clock,
                     "Let RDTSC and gettimeofday read simulated time, as perftest needs");
    add_text(command, "--peer", request.peer, "WHERE",
             "Put an outside peer in the place of node 1: qemu:SOCKET or tap:NAME");
    add_text(command, "--rtl", run.rtl, "BLOCKS", "Put RTL in the loop for these blocks");
    add_own_rtl(command, run);
    add_folder(command, run.output);
    add_recordings(command, run);
    command.footer(std::string("It exits as the program does, or with 125 for a failure of its own.\n") +
                   kBlocksHelp + '\n' + kChannelsHelp);
}

}  // namespace stormsim
