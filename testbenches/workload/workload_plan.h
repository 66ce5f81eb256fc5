#pragma once

#include <array>
#include <optional>
#include <vector>

#include "testbenches/workload/message_plan.h"

namespace stormsim {

/// All that one node posts.
struct FlowPlan {
    PostSchedule schedule;
    std::array<std::optional<MessagePlan>, kOperationCount> operations{};  ///< Those that it posts
    Volume volume{};
    // Of an open loop: the means over the measured messages.
    double gap_seconds = 0;   ///< From one message's arrival to the next
    double link_seconds = 0;  ///< That a message's data packets take on the link
};

/// A workload's settings, checked, and all that follows from them before it runs.
struct WorkloadPlan {
    /// Reads `size_cdf`. Throws InputError for a workload that is inconsistent or beyond a limit.
    WorkloadPlan(WorkloadConfig settings, u64 run_seed, BitRate link_rate, const Segmentation& segmentation);

    [[nodiscard]] Volume volume() const;

    WorkloadConfig config;
    u64 seed;
    /// iWARP has no RNR, so unless the user has chosen `receive_depth`, a Send is posted only after its
    /// receive.
    bool sends_await_receives;
    std::vector<FlowPlan> flows;  ///< One for each node that posts
};

}  // namespace stormsim
