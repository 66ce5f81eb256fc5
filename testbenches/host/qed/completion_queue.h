#pragma once

#include <functional>

#include "testbenches/host/qed/queue_pair.h"

namespace stormsim::qed {

/// The data path of one CQ, which polls and arms as libqedr does.
class CompletionQueue {
  public:
    /// The QP with this handle, or null if it has been destroyed.
    using FindQp = std::function<QueuePair*(u64 handle)>;

    CompletionQueue(Platform& platform, const SparseMemory& memory, CqNumber number, HostAddress ring,
                    u32 entries)
        : platform_(platform), memory_(memory), number_(number), ring_(ring), entries_(entries) {}

    u32 poll(std::span<Completion> completions, const FindQp& find_qp);
    void arm(bool solicited_only);
    /// Until this is called, each poll that consumes a CQE repeats the request to arm.
    void acknowledge_event() { arming_ = Arming::None; }

  private:
    enum class Arming : u8 { None, Solicited, Any };

    void ring_doorbell();

    Platform& platform_;
    const SparseMemory& memory_;
    CqNumber number_;
    HostAddress ring_;
    u32 entries_;
    u32 next_ = 0;
    u32 consumed_ = 0;
    u8 toggle_ = 1;
    Arming arming_ = Arming::None;
};

}  // namespace stormsim::qed
