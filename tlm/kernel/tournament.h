#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "models/base/units.h"

namespace stormsim {

/// Finds the earliest of many times, and of equal ones the lowest numbered. Which is earliest is what a
/// processor cannot predict, so this is a tree of winners: unlike a heap, it is kept without a branch.
class Tournament {
  public:
    static constexpr Duration kNever = Duration::max();

    struct Entry {
        Duration time;
        std::size_t number;
    };

    Tournament() { rebuild(); }

    /// Numbers count up from zero.
    std::size_t add() {
        if (count_ == times_.size()) {
            times_.resize(2 * count_, kNever);
            rebuild();
        }
        return count_++;
    }

    /// A promise that no time will be set below this one.
    void advance_to(Duration time) {
        if (time - origin_ > horizon_ / 2) [[unlikely]] {
            origin_ = time;
            rebuild();
        }
    }

    [[nodiscard]] Entry earliest() const {
        std::size_t number = keys_[1] & (times_.size() - 1);
        if (times_[number] != kNever && times_[number] - origin_ >= horizon_) [[unlikely]] {
            number = std::ranges::min_element(times_) - times_.begin();
        }
        return {times_[number], number};
    }

    /// After a change to it, `earliest` is wrong until `replay(number)`. Others may be changed meanwhile.
    Duration& time_of(std::size_t number) { return times_[number]; }

    void replay(std::size_t number) {
        u64* const keys = keys_.data();
        std::size_t node = times_.size() + number;
        u64 key = keys[node] = key_of(number);
        for (; node > 1; node /= 2) {
            keys[node / 2] = key = lesser(key, keys[node ^ 1U]);
        }
    }

  private:
    /// The time since `origin_`, above the number. All times from the horizon on look alike.
    [[nodiscard]] u64 key_of(std::size_t number) const {
        const Duration time = times_[number];
        const i64 offset =
            std::clamp(time - origin_, Duration{}, horizon_).count() + (time == kNever ? 1 : 0);
        return (static_cast<u64>(offset) << number_bits_) | number;
    }

    void rebuild() {
        const std::size_t leaves = times_.size();
        number_bits_ = std::countr_zero(leaves);
        horizon_ = Duration(static_cast<i64>(~u64{0} >> number_bits_) - 1);
        keys_.resize(2 * leaves);
        for (std::size_t node = 2 * leaves - 1; node > 0; --node) {
            keys_[node] =
                node >= leaves ? key_of(node - leaves) : lesser(keys_[2 * node], keys_[2 * node + 1]);
        }
    }

    std::size_t count_ = 0;
    std::vector<Duration> times_{kNever, kNever};  ///< A power of two of them
    std::vector<u64> keys_;                        ///< Key N is the lesser of keys 2N and 2N + 1
    int number_bits_ = 0;
    Duration origin_{};
    Duration horizon_{};
};

}  // namespace stormsim
