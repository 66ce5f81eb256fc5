#pragma once

#include <array>

#include "testbenches/workload/environment.h"
#include "testbenches/workload/latency_histogram.h"
#include "testbenches/workload/workload_plan.h"

namespace stormsim {

/// Whose turn it is in a ping-pong, and how long each round trip took: from node 0's post to its software
/// seeing the answer. A Read is its own answer.
class Rally {
  public:
    Rally(Environment& environment, const WorkloadPlan& plan) : environment_(environment), plan_(plan) {}

    [[nodiscard]] bool may_post(u32 node, u64 post) const { return post + node <= sides_[node].seen; }
    /// Whether a message is still to come to this node.
    [[nodiscard]] bool expects(u32 node) const;

    void posted(u32 node, Duration time, u64 bytes);
    /// Software on `node` has seen a message arrive.
    void seen(u32 node);

    // A Write gives its target no completion. Software there polls the memory that its last byte goes to.

    void bytes_landed(u32 node, u64 bytes);
    /// Returns when the Write has been seen, or sooner if a CQ may need attention.
    void poll_memory(u32 node);

    [[nodiscard]] const LatencyHistogram& round_trips() const { return round_trips_; }

  private:
    struct Side {
        u64 seen = 0;
        u64 bytes_sent_to = 0;
        u64 bytes_landed = 0;
        Duration visible = kForever;  ///< When polling shows the Write that has landed
    };

    Environment& environment_;
    const WorkloadPlan& plan_;
    std::array<Side, 2> sides_{};
    Duration served_{};
    LatencyHistogram round_trips_;
};

}  // namespace stormsim
