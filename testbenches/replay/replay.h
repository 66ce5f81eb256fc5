#pragma once

#include "testbenches/replay/edge_replay.h"
#include "testbenches/replay/requests.h"
#include "testbenches/report/report.h"

namespace stormsim {

/// All that is told of one replay.
struct ReplayReport {
    Report report;  ///< The verdict, failures and warnings, and what concerns the RTL
    Channels channels;
    std::vector<NodeId> nodes;
    u64 records = 0;  ///< Of those channels and nodes, up to a divergence that needs no chip to be found
    u64 activations = 0;
    u64 last_line = 0;  ///< That was read
    Duration span{};    ///< Of the trace
    bool truncated = false;
    EdgeResult edge;
    std::optional<Finding> divergence;
    TimingErrors timing;
    std::optional<Duration> tolerance;

    /// match, divergence, race or nothing_compared
    [[nodiscard]] const char* content_verdict() const;
    /// exact, differs, within_tolerance, beyond_tolerance or nothing_compared
    [[nodiscard]] const char* timing_verdict() const;
    /// What the trace was compared with.
    [[nodiscard]] const char* other_side() const;
};

/// Writes the request's output folder too, if it has one.
ReplayReport run_replay(const ReplayRequest& request);

std::string result_json(const ReplayReport& replay);
std::string summary(const ReplayReport& replay);

/// The nodes of the trace that `--node` leaves.
std::vector<NodeId> chosen_nodes(const TraceHeader& header, const std::optional<std::string>& node);

}  // namespace stormsim
