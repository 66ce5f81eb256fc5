#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbenches/system/effort.h"
#include "testbenches/system/system_config.h"
#include "testbenches/workload/segmentation.h"
#include "testbenches/workload/workload_result.h"
#include "tlm/network/network_statistics.h"
#include "tlm/soc/chip_statistics.h"

namespace stormsim {

/// Stopped means that RunOptions::stop ended the run; whoever asked for that knows the verdict.
enum class RunStatus : u8 { Pass, Fail, Hang, Stopped };

constexpr const char* name_of(RunStatus status) {
    constexpr const char* kNames[] = {"pass", "fail", "hang", "stopped"};
    return kNames[raw(status)];
}

/// Over all nodes and the whole run.
struct FrameCounts {
    STORMSIM_RECORD(FrameCounts);
    STORMSIM_STATISTIC(u64, sent, "Frames of every kind that the NICs sent");
    STORMSIM_STATISTIC(u64, data, "Packets or TCP segments of Sends, Writes and Read Responses");
    STORMSIM_STATISTIC(u64, pause, "Pause frames of NICs and switches, to stop or to resume");
    STORMSIM_STATISTIC(u64, dropped, "Frames lost on a link, in a switch or at a full RX buffer");
    STORMSIM_STATISTIC(u64, retransmitted, "Requests, Read Responses and TCP segments sent again");
};

struct FabricResult : NetworkStatistics {
    std::vector<u32> switch_ids;  ///< What users call each of `switches`
};

struct Bottleneck {
    std::string block;  ///< A block's name, or another of those that docs/results.md lists
    u32 node = 0;       ///< Or the id of the switch
    double load = 0;    ///< Of that block, from 0 to 1; for "workload", of the busiest block
};

struct RunResult {
    RunStatus status = RunStatus::Pass;
    std::vector<std::string> failures;  ///< Why the status is Fail
    std::vector<std::string> waiting;   ///< After a hang: its cause, then who waits for what
    std::vector<std::string> warnings;

    TimingMode timing = TimingMode::Approximate;
    WorkloadCounts counts;
    FrameCounts frames;
    Segmentation segmentation;

    // Only a run that passed, and not with loose timing, has these.
    std::optional<Rates> rates;
    std::optional<Latency> latency;
    std::optional<Bottleneck> bottleneck;
    WorkloadDetails details;

    /// Of the window; of the whole run if there are no `rates`.
    std::vector<ChipStatistics> nodes = std::vector<ChipStatistics>(kNodes);
    std::optional<FabricResult> fabric;  ///< The same, if there are switches

    Duration simulated_time{};  ///< Set-up included
    Effort effort;              ///< From the first post on
};

}  // namespace stormsim
