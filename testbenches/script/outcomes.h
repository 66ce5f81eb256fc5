#pragma once

#include <map>
#include <optional>

#include "testbenches/script/observation.h"
#include "testbenches/system/run_result.h"

namespace stormsim::script {

/// How each step has ended, held against what the script itself expects.
class Outcomes {
  public:
    explicit Outcomes(const Script& script) : script_(script), statuses_(script.steps.size()) {}

    /// False if it tells nothing new.
    bool note(const SeenCompletion& completion);
    /// Nothing more will happen to the steps from `first` to before `end`, but for receives.
    void note_barrier(u32 first, u32 end, const Observation& seen);

    /// Whether a signalled request among those steps is still to complete, with none after it on its queue
    /// done.
    [[nodiscard]] bool stuck(u32 first, u32 end) const;
    /// A line for each queue that has requests among the steps before `end` which are still to complete.
    [[nodiscard]] std::vector<std::string> waiting(u32 end) const;
    [[nodiscard]] WorkloadCounts counts() const;

    /// A line for each status that the script did not expect.
    [[nodiscard]] std::vector<std::string> unexpected() const;
    /// A line for each expectation that the whole run has left unmet.
    [[nodiscard]] std::vector<std::string> unmet(const RunResult& result) const;

  private:
    /// By QP and node: the first signalled request that is open, after the last one that completed.
    [[nodiscard]] std::map<std::pair<u32, u32>, u32> open_requests(u32 first, u32 end) const;

    const Script& script_;
    std::vector<std::optional<Status>> statuses_;
    std::vector<Event> events_;
};

}  // namespace stormsim::script
