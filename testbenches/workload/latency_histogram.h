#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "testbenches/workload/workload_result.h"

namespace stormsim {

/// Counts times in log-linear buckets, each at most 0.1% wide.
class LatencyHistogram {
  public:
    void add(Duration time) {
        const auto value = static_cast<u64>(time.count());
        const auto shift = static_cast<u32>(std::bit_width(value / (2 * kBucketsPerOctave)));
        const u64 bucket = shift * kBucketsPerOctave + (value >> shift);
        if (bucket >= buckets_.size()) {
            buckets_.resize(bucket + 1);
        }
        ++buckets_[bucket];
        ++count_;
        sum_ += static_cast<double>(value);
        min_ = std::min(min_, time);
        max_ = std::max(max_, time);
    }

    LatencyHistogram& operator+=(const LatencyHistogram& other);

    /// Nothing if no time was added.
    [[nodiscard]] std::optional<Latency> summary() const;

  private:
    static constexpr u64 kBucketsPerOctave = 1024;

    /// The smallest time that this many in a million of them do not exceed.
    [[nodiscard]] Duration quantile(u32 per_million) const;

    std::vector<u64> buckets_;
    u64 count_ = 0;
    double sum_ = 0;
    Duration min_ = Duration::max();
    Duration max_{};
};

}  // namespace stormsim
