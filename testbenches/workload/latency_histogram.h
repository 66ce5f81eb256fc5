#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "models/base/units.h"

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
        min_ = std::min(min_, time);
        max_ = std::max(max_, time);
    }

    [[nodiscard]] u64 count() const { return count_; }
    [[nodiscard]] Duration max() const { return max_; }

    /// The smallest time that `percent` of them do not exceed. There must be some.
    [[nodiscard]] Duration percentile(u32 percent) const {
        const u64 rank = divide_up<u64>(count_ * percent, 100);
        u64 bucket = 0;
        for (u64 seen = buckets_[0]; seen < rank; seen += buckets_[bucket]) {
            ++bucket;
        }
        const u64 shift = std::max<u64>(bucket / kBucketsPerOctave, 1) - 1;
        const u64 middle = ((bucket - shift * kBucketsPerOctave) << shift) + (u64{1} << shift) / 2;
        return std::clamp(Duration(static_cast<i64>(middle)), min_, max_);
    }

  private:
    static constexpr u64 kBucketsPerOctave = 1024;

    std::vector<u64> buckets_;
    u64 count_ = 0;
    Duration min_ = Duration::max();
    Duration max_{};
};

}  // namespace stormsim
