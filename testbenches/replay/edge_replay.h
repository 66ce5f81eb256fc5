#pragma once

#include <filesystem>

#include "testbenches/replay/recorder.h"
#include "testbenches/system/system_config.h"
#include "testbenches/trace/finding.h"
#include "testbenches/trace/timing_errors.h"

namespace stormsim {

struct EdgeOptions {
    std::filesystem::path trace;
    std::vector<NodeId> nodes;
    Channels channels;
    bool same_chip = false;        ///< As for Comparator; the storms' records are then compared too
    std::optional<Finding> known;  ///< A divergence, after which nothing need be compared
    StormCoreFactory make_core;
    std::function<bool()> stopped;  ///< Whether a core has asked to stop
    std::vector<Attachment*> attachments;
    Recorder* recorder = nullptr;  ///< Among the attachments; it is also given the host's writes
    std::function<void(double fraction)> progress;
};

struct EdgeResult {
    std::optional<Finding> divergence;  ///< The earliest in the trace
    std::vector<Finding> endings;       ///< Races that ended a node's replay
    u64 races = 0;                      ///< Those, and the ones that it went on after
    u64 excused = 0;                    ///< Effects that other timing legally merged or left out
    TimingErrors timing;
    Duration delay{};  ///< How much later than recorded the last input was released
    u64 payload_bytes = 0;
    std::vector<std::string> warnings;
};

/// Drives a chip for each node from the trace alone. SystemC allows one call per process.
EdgeResult replay_edge(const SystemConfig& config, const EdgeOptions& options);

}  // namespace stormsim
