#include "testbenches/workload/item_picker.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stormsim {
namespace {

constexpr u32 kLayoutSeries = 7;

}  // namespace

ItemPicker::ItemPicker(Chosen chosen, Pick pick, u32 count, double skew, u64 seed)
    : chosen_(chosen), count_(count), seed_(seed), tour_(count) {
    std::iota(tour_.begin(), tour_.end(), 0);
    if (pick == Pick::RoundRobin) {
        return;
    }
    Random random = random_for(seed, chosen, kLayoutSeries, 0);
    std::vector<u32> ranks = tour_;
    for (u32 left = count; left > 1; --left) {
        std::swap(ranks[left - 1], ranks[random.below(left)]);
    }

    // The time since an item's latest pick is exponential, with its weight as the rate.
    std::vector<double> ages;
    u64 sum = 0;
    for (const u32 rank : ranks) {
        // Whole numbers, so that the last bit of a library's pow changes no pick.
        const double weight =
            std::max(std::round(0x1p32 * std::pow(rank + 1, pick == Pick::Zipf ? -skew : 0)), 1.0);
        sum += static_cast<u64>(weight);
        weights_so_far_.push_back(sum);
        ages.push_back(-std::log(1 - random.fraction()) / weight);
    }
    std::stable_sort(tour_.begin(), tour_.end(), [&](u32 a, u32 b) { return ages[a] > ages[b]; });
}

u32 ItemPicker::draw(u32 series, u64 number) const {
    const u64 point = random_for(seed_, chosen_, series, number).below(weights_so_far_.back());
    return static_cast<u32>(std::ranges::upper_bound(weights_so_far_, point) - weights_so_far_.begin());
}

}  // namespace stormsim
