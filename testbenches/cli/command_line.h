#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/jobs/executor.h"
#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

inline constexpr const char* kChannelsHelp =
    "NAMES is a comma list of mmio, host_write, dma_read, dma_write, frame_in, frame_out, interrupt, "
    "register, the "
    "storms,\n"
    "edge, storms and all.";

inline constexpr const char* kBlocksHelp =
    "BLOCKS is a comma list of tstorm, ustorm, xstorm, cstorm, storms, doorbell, context_cache, hmc, crc and "
    "all,\n"
    "and of the hard-wired request_check, protection_check and handlers, which all leaves out.";

/// The commands and their options. Each command adds itself, and names what to do if it is chosen.
class CommandLine {
  public:
    using Action = std::function<Outcome()>;

    CommandLine();

    /// A value for options to fill, which lives as long as this object.
    template <class Request>
    Request& keep() {
        return *static_cast<Request*>(kept_.emplace_back(std::make_shared<Request>()).get());
    }

    CLI::App& add_command(const char* name, const char* help, Action action);
    /// A command that only holds others, as `trace` does.
    CLI::App& add_group(const char* name, const char* help);
    CLI::App& add_command(CLI::App& group, const char* name, const char* help, Action action);

    /// --json
    void add_json(CLI::App& command, bool& json);
    /// -o, --force and --json
    void add_output(CLI::App& command, OutputRequest& output);

    /// Empty if it has answered --help or --version. Throws InputError.
    Action parse(int argc, const char* const* argv);
    [[nodiscard]] bool wants_json() const { return json_; }
    /// For a command that streams its result: while one runs, descriptor 1 leads to standard error.
    [[nodiscard]] int standard_output() const { return standard_output_; }

  private:
    CLI::App app_;
    std::vector<std::shared_ptr<void>> kept_;
    Action chosen_;
    bool json_ = false;
    int standard_output_;
};

/// An empty value, as from an unset shell variable, is kept and refused later, not taken for no option.
CLI::Option* add_text(CLI::App& command, const char* name, std::optional<std::string>& text,
                      const char* value_name, const char* help);

/// -o and --force.
void add_folder(CLI::App& command, OutputRequest& output);
/// --pcap, --trace and --trace-channels. The command must have --output.
void add_recordings(CLI::App& command, RunRequest& request);
/// --set and --seed.
void add_settings(CLI::App& command, ScenarioRequest& scenario);
/// Those, and the file.
void add_scenario(CLI::App& command, ScenarioRequest& scenario, const char* name, const char* help);

/// -j, --executor, --slurm-arg and --timeout.
void add_executor(CLI::App& command, ExecutorRequest& executor);

/// --rtl-manifest and --cache-dir.
void add_manifests(CLI::App& command, std::vector<std::string>& manifests,
                   std::optional<std::string>& cache_dir);

/// Those, and --microcode.
void add_own_rtl(CLI::App& command, RunRequest& request);

/// --coverage
void add_coverage(CLI::App& command, RunRequest& request);

/// --waves and --waves-window. The command must have --output.
void add_waves(CLI::App& command, RunRequest& request);

void add_checking_commands(CommandLine& line);
void add_exec_command(CommandLine& line);
void add_rtl_commands(CommandLine& line);
void add_sweep_commands(CommandLine& line);
void add_regress_commands(CommandLine& line);
void add_report_commands(CommandLine& line);
void add_run_commands(CommandLine& line);
void add_trace_commands(CommandLine& line);

}  // namespace stormsim
