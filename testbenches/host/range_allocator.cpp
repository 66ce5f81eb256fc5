#include "testbenches/host/range_allocator.h"

#include <algorithm>

#include "testbenches/host/verbs.h"

namespace stormsim {

u64 RangeAllocator::allocate(u64 count) {
    const auto run =
        std::ranges::find_if(free_, [&](const auto& free) { return free.second - free.first >= count; });
    if (run == free_.end()) {
        throw VerbsError("out of " + what_);
    }
    const auto [first, end] = *run;
    free_.erase(run);
    if (first + count < end) {
        free_.emplace(first + count, end);
    }
    return first;
}

bool RangeAllocator::take(u64 number) {
    const auto after = free_.upper_bound(number);
    if (after == free_.begin() || std::prev(after)->second <= number) {
        return false;
    }
    const auto [first, end] = *std::prev(after);
    free_.erase(first);
    if (first < number) {
        free_.emplace(first, number);
    }
    if (number + 1 < end) {
        free_.emplace(number + 1, end);
    }
    return true;
}

void RangeAllocator::release(u64 first, u64 count) {
    u64 end = first + count;
    if (const auto next = free_.find(end); next != free_.end()) {
        end = next->second;
        free_.erase(next);
    }
    const auto after = free_.lower_bound(first);
    if (after != free_.begin() && std::prev(after)->second == first) {
        std::prev(after)->second = end;
    } else {
        free_.emplace(first, end);
    }
}

}  // namespace stormsim
