#include "models/cache/replacement.h"

#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

namespace stormsim {
namespace {

constexpr u32 kAbsent = ~u32{0};

/// The state of an entry, in a table that grows with the cache.
template <class State>
State& state_of(std::vector<State>& states, u32 entry) {
    if (entry >= states.size()) {
        states.resize(size_t{entry} + 1);
    }
    return states[entry];
}

/// Evicts the entry that was released longest ago. Candidates form a ring through node 0.
class LruPolicy final : public ReplacementPolicy {
  public:
    void filled(u32 entry) override { locked(entry); }

    void locked(u32 entry) override {
        Node& node = state_of(nodes_, entry + 1);
        if (node.newer != kAbsent) {
            nodes_[node.older].newer = node.newer;
            nodes_[node.newer].older = node.older;
            node = {};
        }
    }

    void released(u32 entry) override {
        locked(entry);
        const u32 newest = std::exchange(nodes_[0].older, entry + 1);
        nodes_[newest].newer = entry + 1;
        nodes_[entry + 1] = {.older = newest, .newer = 0};
    }

    std::optional<u32> evict() override {
        const u32 oldest = nodes_[0].newer;
        if (oldest == 0) {
            return std::nullopt;
        }
        locked(oldest - 1);
        return oldest - 1;
    }

  private:
    struct Node {
        u32 older = kAbsent;
        u32 newer = kAbsent;
    };

    std::vector<Node> nodes_{Node{.older = 0, .newer = 0}};  ///< Entry N is node N + 1
};

/// Evicts the candidate that was filled longest ago, however it has been used since.
class FifoPolicy final : public ReplacementPolicy {
  public:
    void filled(u32 entry) override {
        locked(entry);
        states_[entry].fill = ++fills_;
    }

    void locked(u32 entry) override {
        State& state = state_of(states_, entry);
        if (state.parked.empty()) {
            state.parked = candidates_.extract({state.fill, entry});
        }
    }

    void released(u32 entry) override {
        State& state = state_of(states_, entry);
        if (state.parked.empty()) {
            candidates_.emplace(state.fill, entry);
        } else {
            state.parked.value() = {state.fill, entry};
            candidates_.insert(std::exchange(state.parked, {}));
        }
    }

    std::optional<u32> evict() override {
        if (candidates_.empty()) {
            return std::nullopt;
        }
        const u32 entry = candidates_.begin()->second;
        locked(entry);
        return entry;
    }

  private:
    using Candidates = std::set<std::pair<u64, u32>>;

    struct State {
        u64 fill = 0;
        Candidates::node_type parked;  ///< Kept while the entry is locked, so that a hit allocates nothing
    };

    Candidates candidates_;
    std::vector<State> states_;
    u64 fills_ = 0;
};

class RandomPolicy final : public ReplacementPolicy {
  public:
    explicit RandomPolicy(u32 seed) : state_(seed) {}

    void filled(u32 entry) override { locked(entry); }

    void locked(u32 entry) override {
        const u32 place = state_of(states_, entry).place;
        if (place != kAbsent) {
            candidates_[place] = candidates_.back();
            states_[candidates_.back()].place = place;
            candidates_.pop_back();
            states_[entry].place = kAbsent;
        }
    }

    void released(u32 entry) override {
        State& state = state_of(states_, entry);
        if (state.place == kAbsent) {
            state.place = static_cast<u32>(candidates_.size());
            candidates_.push_back(entry);
        }
    }

    std::optional<u32> evict() override {
        if (candidates_.empty()) {
            return std::nullopt;
        }
        const u32 entry = candidates_[(u64{state_} * candidates_.size()) >> 32U];
        state_ = xorshift32(state_);
        locked(entry);
        return entry;
    }

  private:
    struct State {
        u32 place = kAbsent;  ///< In `candidates_`
    };

    u32 state_;
    std::vector<u32> candidates_;
    std::vector<State> states_;
};

}  // namespace

std::unique_ptr<ReplacementPolicy> make_policy(Replacement kind, u32 seed) {
    switch (kind) {
        case Replacement::Lru: return std::make_unique<LruPolicy>();
        case Replacement::Fifo: return std::make_unique<FifoPolicy>();
        case Replacement::Random: return std::make_unique<RandomPolicy>(seed);
    }
    throw std::invalid_argument("no such replacement policy");
}

}  // namespace stormsim
