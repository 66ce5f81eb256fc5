#pragma once

#include <vector>

#include "testbenches/host/driver_memory.h"
#include "testbenches/host/verbs.h"

namespace stormsim {

/// Producers and consumers have 16 bits, and must stay less than half their range apart.
inline constexpr u32 kDeepestQueue = 0x7fff;

constexpr CompletionKind completion_kind(SendOpcode opcode) {
    return static_cast<CompletionKind>(
        raw(opcode) + (opcode > SendOpcode::Send && opcode <= SendOpcode::Terminate ? 1 : 0));
}
static_assert(completion_kind(SendOpcode::Terminate) == CompletionKind::Terminate);
static_assert(completion_kind(SendOpcode::FetchAdd) == CompletionKind::FetchAdd);

/// A send or receive queue: WQEs in host memory, and what the driver must remember of each.
class HostRing {
  public:
    struct Posted {
        u64 id = 0;
        u32 bytes = 0;
        CompletionKind kind{};
        bool signalled = true;
    };

    HostRing(DriverMemory& memory, HostAddress ring, u32 ring_bytes, u32 depth)
        : memory_(memory), ring_(ring), ring_bytes_(ring_bytes), posted_(depth) {}

    [[nodiscard]] u16 producer() const { return static_cast<u16>(ever_posted()); }
    [[nodiscard]] u32 ever_posted() const { return consumer_ + outstanding_; }
    [[nodiscard]] u32 next_offset() const { return offset_; }
    [[nodiscard]] u32 outstanding() const { return outstanding_; }
    /// Whether the ring would hold its full depth of such WQEs.
    [[nodiscard]] bool admits(u64 wqe_bytes) const { return wqe_bytes * posted_.size() <= ring_bytes_; }
    [[nodiscard]] bool full() const { return outstanding_ == posted_.size(); }
    /// How many requests a CQE with this consumer completes.
    [[nodiscard]] u32 distance_to(u16 consumer) const { return static_cast<u16>(consumer - consumer_); }

    void push(std::span<const u8> wqe, Posted request) {
        const u64 before_wrap = lesser<u64>(wqe.size(), ring_bytes_ - offset_);
        memory_.store(ring_ + offset_, wqe.first(before_wrap));
        memory_.store(ring_, wqe.subspan(before_wrap));
        offset_ = static_cast<u32>((offset_ + wqe.size()) % ring_bytes_);
        posted_[(oldest_ + outstanding_++) % posted_.size()] = request;
    }

    Posted pop() {
        const Posted request = posted_[oldest_];
        oldest_ = oldest_ + 1 == posted_.size() ? 0 : oldest_ + 1;
        --outstanding_;
        ++consumer_;
        return request;
    }

  private:
    DriverMemory& memory_;
    HostAddress ring_;
    u32 ring_bytes_;
    u32 offset_ = 0;  ///< Of the next WQE
    std::vector<Posted> posted_;
    u32 oldest_ = 0;
    u32 outstanding_ = 0;
    u32 consumer_ = 0;
};

}  // namespace stormsim
