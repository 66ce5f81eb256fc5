#pragma once

#include <vector>

#include "testbenches/workload/size_distribution.h"
#include "testbenches/workload/workload_config.h"

namespace stormsim {

/// The size and place of every message of a run, computed and never stored. Message `i` goes on QP
/// `i % qps`. Each QP has a ring of buffer space, large enough that messages in flight never overlap.
class MessagePlan {
  public:
    static constexpr u64 kMostRequests = 4U << 20U;
    static constexpr u64 kMostDrawnSizes = 100'000'000;
    static constexpr Bytes kLargestBuffer = 64_GiB;
    /// Payload stays in simulated memory, and so in real memory, until its completion is polled.
    static constexpr Bytes kMostUnverified = 8_GiB;

    struct Message {
        u64 index = 0;
        u32 bytes = 0;
        u64 source = 0;  ///< Offsets into the two buffers
        u64 destination = 0;
    };

    /// A place in the sequence of one QP's messages.
    struct Cursor {
        u64 passed = 0;
        u64 offset = 0;
        u32 laps = 0;
    };

    /// Reads `config.size_cdf`. Throws InputError for a workload that is inconsistent or beyond a limit.
    MessagePlan(const WorkloadConfig& config, u64 seed);

    /// The QP's message at `cursor`, which moves on.
    Message next(u32 qp, Cursor& cursor) const;

    [[nodiscard]] u64 index(u32 qp, u64 sequence) const { return sequence * qps_ + qp; }
    [[nodiscard]] u64 quota(u32 qp) const { return (messages_ + qps_ - 1 - qp) / qps_; }
    [[nodiscard]] u64 messages() const { return messages_; }
    [[nodiscard]] u64 warmup() const { return warmup_; }
    [[nodiscard]] u64 total_bytes() const { return total_bytes_; }
    [[nodiscard]] u64 warmup_bytes() const { return warmup_bytes_; }
    [[nodiscard]] u64 destination_bytes() const { return ring_starts_.back(); }
    [[nodiscard]] u64 source_bytes() const { return destination_bytes() + kSourceShifts * shift_bytes_; }

  private:
    /// A message's source lies further on with each lap of the ring, so no place gets the same bytes twice
    /// running.
    static constexpr u32 kSourceShifts = 8;

    [[nodiscard]] u64 stride(u32 bytes) const { return round_up<u64>(bytes, alignment_); }
    u64 survey(u32 qp, u64 window);

    SizeDistribution sizes_;
    u64 seed_;
    u32 qps_;
    u64 messages_;
    u64 warmup_;
    u64 alignment_;
    u64 shift_bytes_;
    u64 total_bytes_ = 0;
    u64 warmup_bytes_ = 0;
    std::vector<u64> ring_starts_{0};  ///< And the end of the last
};

}  // namespace stormsim
