#pragma once

#include "testbenches/script/memory_model.h"
#include "testbenches/script/obstacles.h"
#include "testbenches/script/work_queue.h"

namespace stormsim::script {

/// The verbs semantics of reliable connections, without time, packets or any code of the chip. Where they
/// leave an outcome open, it accepts each legal one and goes on from the one that it was shown.
class Reference {
  public:
    Reference(const Script& script, u64 seed, bool endless_rnr_retries, Protocol protocol = Protocol::Roce);

    /// What a region and its guards must hold at the start.
    [[nodiscard]] std::span<const u8> contents(u32 region) const { return memory_.contents(region); }

    /// Judges the steps up to the next Wait. Once it has found something, it cannot go on.
    [[nodiscard]] Findings check(const Observation& seen);

  private:
    struct QpState {
        WorkQueue sends;
        WorkQueue receives;
        u32 stopped_at = kNever;
        u32 closed_at = kNever;
        u32 last_claimed = 0;  ///< The receive that it took last from its SRQ
    };

    /// Takes in the steps up to the next Wait, and returns the connections that they use.
    std::vector<u32> advance();
    [[nodiscard]] std::vector<bool> queues_that_may_run_dry() const;
    void sort_into_queues(const SeenCompletion& completion, Findings& findings);
    void check_deregistered(const Observation& seen, Findings& findings) const;

    const Script& script_;
    bool endless_rnr_retries_;
    Protocol protocol_;
    MemoryModel memory_;
    LeaseModel leases_;
    std::vector<std::deque<u32>> shared_receives_;  ///< That wait in each SRQ
    std::vector<std::array<QpState, kEnds>> qps_;
    std::vector<u32> deregistered_;
    u32 next_step_ = 0;
};

}  // namespace stormsim::script
