#pragma once

#include <memory>
#include <vector>

#include "testbenches/profile/trail.h"

namespace stormsim {

/// Sums the stages of finished requests, in buckets by their latency.
class Tally {
  public:
    void add(const Trail& trail);
    void add_untraced() { ++untraced_; }

    [[nodiscard]] Breakdown result() const;

  private:
    struct Bucket {
        u64 requests = 0;
        std::array<double, kStageCount> picoseconds{};
    };

    /// Of the slowest so many. The bucket in which they begin gives its share of its sums.
    [[nodiscard]] StageMeans mean_of_slowest(u64 requests) const;

    std::vector<std::unique_ptr<Bucket>> buckets_;
    u64 requests_ = 0;
    u64 untraced_ = 0;
};

}  // namespace stormsim
