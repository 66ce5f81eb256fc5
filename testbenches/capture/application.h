#pragma once

#include "testbenches/capture/buffers.h"
#include "testbenches/capture/comparison.h"

namespace stormsim::capture {

/// The software of a recorded end, as inferred: it owns the QP, posts what that end posted, and reaps.
class Application {
  public:
    Application(Verbs& verbs, AddressSpace& memory, std::array<PdNumber, 2> pds, const Recording& recording,
                u32 end, const Plan& plan);

    [[nodiscard]] QpNumber qp() const { return qp_; }
    [[nodiscard]] u64 placed_bytes() const { return buffers_.placed_bytes(); }
    [[nodiscard]] bool has_work() const { return completed_ < posted_; }

    void enter(const Phase& phase);
    /// Posts the requests that start before `offset` in the recorded stream, as far as the QP takes them.
    /// False if there was none.
    bool post_until(Offset offset);
    void reap();
    /// The first payload or completion that is not as the plan has it. With `is_whole`, all must be there.
    [[nodiscard]] std::optional<Divergence> verdict(bool is_whole) const;
    /// Destroys all that it made.
    void release();

  private:
    bool post(std::size_t index);

    Verbs& verbs_;
    const Transcript& own_;
    const Plan& plan_;
    u32 end_;
    Buffers buffers_;
    CqNumber cq_;
    QpNumber qp_;
    std::size_t posted_;  ///< This and the next count an RTR too
    std::size_t completed_;
    std::deque<const Receive*> receives_;
    u64 received_ = 0;
    std::optional<Divergence> wrong_completion_;
};

}  // namespace stormsim::capture
