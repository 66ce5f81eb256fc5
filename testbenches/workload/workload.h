#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbenches/workload/receiver.h"
#include "testbenches/workload/requester.h"

namespace stormsim {

struct WorkloadReport {
    WorkloadCounts counts;
    std::vector<std::string> failures;
    std::vector<std::string> warnings;
    // Only if the workload finished with no failure.
    std::optional<Rates> rates;
    std::optional<Latency> latency;
};

/// Node 0 posts messages to node 1, and every one is checked. Run `set_up` as host software, and then
/// `run_requester` and `run_receiver` as two threads of it.
class Workload {
  public:
    /// Throws InputError, as MessagePlan does.
    Workload(Environment& environment, const WorkloadConfig& config, u64 seed,
             RequestObserver* observer = nullptr);
    Workload(const Workload&) = delete;
    Workload& operator=(const Workload&) = delete;

    void set_up();
    void run_requester() { requester_.run(); }
    void run_receiver() { receiver_.run(); }

    /// Once this holds, a thread that has not returned has nothing to wait for.
    [[nodiscard]] bool finished() const {
        return requester_.finished() && (receiver_.finished() || ledger_.broken());
    }
    [[nodiscard]] u64 messages_completed() const { return ledger_.counts().messages; }
    [[nodiscard]] double fraction_done() const { return meter_.fraction(); }
    [[nodiscard]] std::vector<std::string> waiting() const;
    /// Takes the asynchronous events of both nodes, each of which is a failure.
    WorkloadReport report();

  private:
    [[nodiscard]] WorkloadState state() {
        return {environment_, config_, plan_, buffers_, meter_, ledger_, observer_};
    }
    [[nodiscard]] u32 source_node() const { return config_.op == Operation::Read ? 1 : 0; }
    [[nodiscard]] std::vector<std::string> warnings() const;

    Environment& environment_;
    WorkloadConfig config_;
    RequestObserver* observer_;
    MessagePlan plan_;
    Meter meter_;
    Buffers buffers_;
    Ledger ledger_;
    Requester requester_;
    Receiver receiver_;
    bool is_set_up_ = false;
};

}  // namespace stormsim
