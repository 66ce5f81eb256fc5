#include "testbenches/cli/command_line.h"
#include "testbenches/replay/requests.h"

namespace stormsim {
namespace {

constexpr const char* kTraceHelp = "A trace, plain or compressed with zstd";

void add_filter(CLI::App& command, TraceFilterRequest& filter, const char* block_help) {
    command.add_option("TRACE", filter.file, kTraceHelp)->required()->type_name("");
    add_text(command, "--block,--channel", filter.blocks, "NAMES", block_help);
    add_text(command, "--qp", filter.qps, "N,...", "Only the records of these QPs");
    add_text(command, "--node", filter.node, "N", "Only the records of this node");
    add_text(command, "--from", filter.from, "TIME", "Only the records from this simulated time on");
    add_text(command, "--to", filter.to, "TIME", "Only the records up to this simulated time");
}

void add_show(CommandLine& line, CLI::App& group) {
    auto& filter = line.keep<TraceFilterRequest>();
    auto& json = line.keep<bool>();
    CLI::App& command =
        line.add_command(group, "show", "List a trace's records, or with --json write them as a plain trace",
                         [&] { return show_trace(filter, json, line.standard_output()); });
    add_filter(command, filter, "Only these storms or channels of the edge");
    line.add_json(command, json);
    command.footer(kChannelsHelp);
}

void add_diff(CommandLine& line, CLI::App& group) {
    auto& request = line.keep<DiffRequest>();
    CLI::App& command =
        line.add_command(group, "diff", "Find the first difference that timing does not account for",
                         [&request] { return diff_traces(request); });
    command.add_option("FIRST", request.first, kTraceHelp)->required()->type_name("");
    command.add_option("SECOND", request.second, kTraceHelp)->required()->type_name("");
    add_text(command, "--channels", request.channels, "NAMES", "Compare only these");
    command.add_flag("--allow-truncated", request.allow_truncated, "Accept a trace that was cut off");
    line.add_json(command, request.json);
    command.footer(kChannelsHelp);
}

void add_shrink(CommandLine& line, CLI::App& group) {
    auto& request = line.keep<ReplayRequest>();
    CLI::App& command = line.add_command(
        group, "shrink", "Cut a failing trace down to a small one that fails the same way", [&request] {
            request.run.lock_step = request.run.uses_rtl() || request.run.microcode;
            return shrink_trace(request);
        });
    add_scenario(command, request.run.scenario, "TRACE", kTraceHelp);
    add_text(command, "--rtl", request.run.rtl, "BLOCKS",
             "It fails in lock-step with these blocks, as in cosim");
    add_own_rtl(command, request.run);
    add_text(command, "--node", request.node, "N", "Replay only this node");
    add_text(command, "--channels", request.channels, "NAMES", "Replay only these");
    line.add_output(command, request.run.output);
    command.get_option("--output")->required();
}

void add_export(CommandLine& line, CLI::App& group) {
    auto& filter = line.keep<TraceFilterRequest>();
    auto& output = line.keep<OutputRequest>();
    CLI::App& command =
        line.add_command(group, "export", "Write one storm's stimulus and expected outputs for $readmemh",
                         [&] { return export_trace(filter, output); });
    add_filter(command, filter, "tstorm, ustorm, xstorm or cstorm");
    line.add_output(command, output);
    command.get_option("--output")->required();
}

}  // namespace

void add_trace_commands(CommandLine& line) {
    CLI::App& group = line.add_group("trace", "Show, compare, shrink and export traces");
    add_show(line, group);
    add_diff(line, group);
    add_shrink(line, group);
    add_export(line, group);
}

}  // namespace stormsim
