#pragma once

#include "testbenches/script/memory_model.h"
#include "testbenches/script/obstacles.h"
#include "testbenches/script/work_queue.h"

namespace stormsim::script {

/// The verbs semantics of reliable connections, without time, packets or any code of the chip. Where they
/// leave an outcome open, it accepts each legal one and goes on from the one that it was shown.
class Reference {
  public:
    Reference(const Script& script, u64 seed, bool endless_rnr_retries);

    /// What a region and its guards must hold at the start.
    [[nodiscard]] std::span<const u8> contents(u32 region) const { return memory_.contents(region); }

    /// Judges the steps up to the next Wait. Once it has found something, it cannot go on.
    [[nodiscard]] Findings check(const Observation& seen);

  private:
    struct QpState {
        WorkQueue sends;
        WorkQueue receives;
        u32 stopped_at = kNever;
    };

    /// Takes in the steps up to the next Wait, and returns the connections that they use.
    std::vector<u32> advance();
    void sort_into_queues(const SeenCompletion& completion, Findings& findings);
    void check_deregistered(const Observation& seen, Findings& findings) const;

    const Script& script_;
    bool endless_rnr_retries_;
    MemoryModel memory_;
    std::vector<std::array<QpState, kEnds>> qps_;
    std::vector<u32> deregistered_;
    u32 next_step_ = 0;
};

}  // namespace stormsim::script
