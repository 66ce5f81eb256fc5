#pragma once

#include <algorithm>
#include <vector>

#include "models/base/units.h"

namespace stormsim {

/// Finds the earliest of many times, and of equal ones the lowest numbered. Which is earliest is what a
/// processor cannot predict, so this is a tree of winners: unlike a heap, it is kept without a branch.
class Tournament {
  public:
    static constexpr Duration kNever = Duration::max();

    struct Entry {
        Duration time = kNever;
        std::size_t number = 0;
    };

    /// Numbers count up from zero.
    std::size_t add() {
        if (count_ == leaves_) {
            grow();
        }
        nodes_[leaves_ + count_].number = count_;
        return count_++;
    }

    [[nodiscard]] Entry earliest() const { return nodes_[1]; }

    /// After a change to it, `earliest` is wrong until `replay(number)`. Others may be changed meanwhile.
    Duration& time_of(std::size_t number) { return nodes_[leaves_ + number].time; }

    void replay(std::size_t number) {
        Entry* const nodes = nodes_.data();
        auto time = static_cast<u64>(time_of(number).count());
        for (std::size_t node = leaves_ + number; node > 1; node /= 2) {
            const Entry& rival = nodes[node ^ 1U];
            const auto rival_time = static_cast<u64>(rival.time.count());
            // The one on the left, whose index is even, wins a tie.
            const u64 rival_wins = -static_cast<u64>(rival_time < time + (node & 1U));
            number ^= (number ^ rival.number) & rival_wins;
            time = rival_time < time ? rival_time : time;
            nodes[node / 2] = {Duration(static_cast<i64>(time)), number};
        }
    }

  private:
    void grow() {
        std::vector<Entry> larger(4 * leaves_);
        for (std::size_t width = 1; width <= leaves_; width *= 2) {
            std::copy_n(&nodes_[width], width, &larger[2 * width]);
        }
        larger[1] = nodes_[1];
        nodes_ = std::move(larger);
        leaves_ *= 2;
    }

    std::size_t count_ = 0;
    std::size_t leaves_ = 1;
    std::vector<Entry> nodes_{2};  ///< Node N is the winner of nodes 2N and 2N + 1
};

}  // namespace stormsim
