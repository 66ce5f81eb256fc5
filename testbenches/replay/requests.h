#pragma once

// The commands that read traces. Each throws InputError for bad input.

#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

struct ReplayRequest {
    RunRequest run;  ///< Its scenario file is the trace
    std::optional<std::string> node;
    std::optional<std::string> channels;
    std::optional<std::string> timing_tolerance;
    bool allow_truncated = false;
    bool fail_on_race = false;  ///< One that ends the comparison
};

/// `replay`, and `cosim` of a trace. SystemC allows one call per process.
Outcome replay_trace(const ReplayRequest& request);
bool is_trace_file(const std::string& path);

/// Which records of a trace a command takes.
struct TraceFilterRequest {
    std::string file;
    std::optional<std::string> node;
    std::optional<std::string> qps;
    std::optional<std::string> blocks;
    std::optional<std::string> from;
    std::optional<std::string> to;
};

/// Streams to the descriptor `output`.
Outcome show_trace(const TraceFilterRequest& request, bool json, int output);
Outcome export_trace(const TraceFilterRequest& request, const OutputRequest& output);

struct DiffRequest {
    std::string first;
    std::string second;
    std::optional<std::string> channels;
    bool allow_truncated = false;
    bool json = false;
};

Outcome diff_traces(const DiffRequest& request);

/// The request's output folder takes the small trace.
Outcome shrink_trace(const ReplayRequest& request);

}  // namespace stormsim
