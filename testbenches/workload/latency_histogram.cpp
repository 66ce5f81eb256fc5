#include "testbenches/workload/latency_histogram.h"

#include <cmath>

namespace stormsim {
namespace {

constexpr u32 kMillion = 1'000'000;

/// Even steps through the body, and then several points to each power of ten of the tail.
constexpr u32 kCdfPoints[] = {0,       10'000,  50'000,  100'000, 150'000, 200'000, 250'000, 300'000,
                              350'000, 400'000, 450'000, 500'000, 550'000, 600'000, 650'000, 700'000,
                              750'000, 800'000, 850'000, 900'000, 920'000, 940'000, 950'000, 960'000,
                              970'000, 980'000, 985'000, 990'000, 993'000, 995'000, 997'000, 998'000,
                              999'000, 999'300, 999'500, 999'700, 999'900, 999'970, 999'990, kMillion};

}  // namespace

LatencyHistogram& LatencyHistogram::operator+=(const LatencyHistogram& other) {
    buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
    for (std::size_t bucket = 0; bucket < other.buckets_.size(); ++bucket) {
        buckets_[bucket] += other.buckets_[bucket];
    }
    count_ += other.count_;
    sum_ += other.sum_;
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
    return *this;
}

std::optional<Latency> LatencyHistogram::summary() const {
    if (count_ == 0) {
        return std::nullopt;
    }
    Latency latency{.min = min_,
                    .mean = Duration(std::llround(sum_ / static_cast<double>(count_))),
                    .p50 = quantile(500'000),
                    .p90 = quantile(900'000),
                    .p99 = quantile(990'000),
                    .p999 = quantile(999'000),
                    .max = max_};
    for (const u32 point : kCdfPoints) {
        latency.cdf.emplace_back(static_cast<double>(point) / kMillion,
                                 point == kMillion ? max_ : quantile(point));
    }
    return latency;
}

Duration LatencyHistogram::quantile(u32 per_million) const {
    const u64 rank = divide_up<u64>(count_ * per_million, kMillion);
    u64 bucket = 0;
    for (u64 seen = buckets_[0]; seen < rank; seen += buckets_[bucket]) {
        ++bucket;
    }
    const u64 shift = std::max<u64>(bucket / kBucketsPerOctave, 1) - 1;
    const u64 middle = ((bucket - shift * kBucketsPerOctave) << shift) + (u64{1} << shift) / 2;
    return std::clamp(Duration(static_cast<i64>(middle)), min_, max_);
}

}  // namespace stormsim
