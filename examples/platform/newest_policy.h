#pragma once

#include <stormsim/cache_policy.h>

#include <set>
#include <tuple>
#include <vector>

namespace example {

/// Evicts the context that was loaded last, and a CQ only if there is nothing else. When more QPs take turns
/// than fit, it keeps most of those that it has, where LRU keeps none.
class NewestPolicy : public stormsim::CachePolicy {
  public:
    explicit NewestPolicy(std::uint32_t slots) : ranks_(slots) {}

    void filled(std::uint32_t entry, const stormsim::CachedContext& context) override {
        ranks_[entry] = {context.kind != stormsim::CachedContext::Kind::Cq, ++fills_, entry};
    }
    void locked(std::uint32_t entry) override { candidates_.erase(ranks_[entry]); }
    void released(std::uint32_t entry) override { candidates_.insert(ranks_[entry]); }

    std::uint32_t evict() override {
        const std::uint32_t entry = std::get<2>(*candidates_.rbegin());
        locked(entry);
        return entry;
    }

  private:
    /// Whether it is no CQ, when it was filled, and its entry. The highest goes first.
    using Rank = std::tuple<bool, std::uint64_t, std::uint32_t>;

    std::vector<Rank> ranks_;
    std::set<Rank> candidates_;
    std::uint64_t fills_ = 0;
};

}  // namespace example
