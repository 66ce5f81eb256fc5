#include "testbenches/profile/tally.h"

#include <algorithm>
#include <bit>

namespace stormsim {
namespace {

/// Log-linear, and at most 0.4% wide.
u64 bucket_of(Duration latency) {
    constexpr u64 kPerOctave = 256;
    const auto value = static_cast<u64>(latency.count());
    const auto shift = static_cast<u32>(std::bit_width(value / (2 * kPerOctave)));
    return shift * kPerOctave + (value >> shift);
}

}  // namespace

void Tally::add(const Trail& trail) {
    if (trail.broken) {
        add_untraced();
        return;
    }
    const u64 index = bucket_of(trail.at.time - trail.start);
    if (index >= buckets_.size()) {
        buckets_.resize(index + 1);
    }
    if (!buckets_[index]) {
        buckets_[index] = std::make_unique<Bucket>();
    }
    Bucket& bucket = *buckets_[index];
    ++bucket.requests;
    ++requests_;
    double* sum = bucket.picoseconds.data();
    reflect::for_each_member<StageTimes>([&](const char*, Stage stage, const char*) {
        *sum++ += static_cast<double>((trail.spent.*stage).count());
    });
}

StageMeans Tally::mean_of_slowest(u64 requests) const {
    StageMeans means{};
    u64 left = requests;
    for (auto bucket = buckets_.rbegin(); left > 0; ++bucket) {
        if (*bucket) {
            const u64 taken = std::min(left, (*bucket)->requests);
            const double share = share_of(taken, (*bucket)->requests).value();
            left -= taken;
            for (u32 stage = 0; stage < kStageCount; ++stage) {
                means[stage] += (*bucket)->picoseconds[stage] * share;
            }
        }
    }
    for (double& mean : means) {
        mean = Ratio{mean, static_cast<double>(requests) * 1e3}.value();
    }
    return means;
}

Breakdown Tally::result() const {
    return {.requests = requests_,
            .untraced = untraced_,
            .mean = mean_of_slowest(requests_),
            .tail = mean_of_slowest(divide_up<u64>(requests_, 100))};
}

}  // namespace stormsim
