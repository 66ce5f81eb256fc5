#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/workload/node_software.h"

namespace stormsim {

struct WorkloadReport {
    WorkloadCounts counts;
    std::vector<std::string> failures;
    std::vector<std::string> warnings;
    // Only if the workload finished with no failure.
    std::optional<Rates> rates;
    std::optional<Latency> latency;
    WorkloadDetails details;
};

/// Two nodes exchange messages, and every one is checked. Run `set_up` as host software, and then `run` for
/// each node as a thread of it.
class Workload {
  public:
    /// `plan` must outlive it.
    Workload(Environment& environment, const WorkloadPlan& plan, RequestObserver* observer = nullptr);

    void set_up();
    void run(u32 node) { nodes_.at(node).run(); }

    /// Once this holds, a thread that has not returned has nothing to wait for.
    [[nodiscard]] bool finished() const { return nodes_[0].finished() && nodes_[1].finished(); }
    [[nodiscard]] u64 messages_completed() const { return state_.ledger.counts().messages; }
    [[nodiscard]] double fraction_done() const { return state_.meter.fraction(); }
    [[nodiscard]] std::vector<std::string> waiting() const;
    /// Takes the asynchronous events of both nodes, each of which is a failure.
    WorkloadReport report();

  private:
    /// The requests of one node or of both, and of one operation or of all.
    [[nodiscard]] TrafficPart part(std::string name, std::optional<u32> node,
                                   std::optional<Operation> operation) const;
    [[nodiscard]] WorkloadDetails details() const;
    [[nodiscard]] OpenLoopResult open_loop() const;
    [[nodiscard]] bool hot_qp_queues() const;

    WorkloadState state_;
    std::array<NodeSoftware, 2> nodes_;
    bool is_set_up_ = false;
};

}  // namespace stormsim
