#pragma once

#include <algorithm>
#include <vector>

#include "models/cache/replacement.h"

namespace stormsim {

/// Where each cache's random choices start.
inline constexpr u32 kFirstRandomState = 0x2545f491;

/// A set-associative cache. The low bits of a tag choose its set, and a new entry takes the lowest free way.
template <class Value>
class SetAssociative {
  public:
    /// Both sizes are powers of two.
    SetAssociative(u64 entries, u32 ways, Replacement policy = Replacement::Lru)
        : ways_(std::min<u64>(ways, entries)),
          sets_(static_cast<std::size_t>(entries / ways_)),
          policy_(policy) {}

    /// Null on a miss.
    Value* find(u64 tag) {
        for (Way& way : set_of(tag)) {
            if (way.tag == tag && way.stamp != kFree) {
                if (policy_ == Replacement::Lru) {
                    way.stamp = ++stamps_;
                }
                return &way.value;
            }
        }
        return nullptr;
    }

    /// A new entry is value-initialised.
    Value& find_or_insert(u64 tag) {
        if (Value* value = find(tag)) {
            return *value;
        }
        Way& way = make_room(set_of(tag));
        way = {tag, ++stamps_, Value{}};
        return way.value;
    }

    /// Both ends are included. It visits no set twice.
    void erase(u64 first, u64 last) {
        for (u64 tag = first; tag <= last && tag - first < sets_.size(); ++tag) {
            for (Way& way : set_of(tag)) {
                way.stamp = way.tag >= first && way.tag <= last ? kFree : way.stamp;
            }
        }
    }

  private:
    static constexpr u64 kFree = 0;

    struct Way {
        u64 tag;
        u64 stamp;  ///< Of its filling, or with Lru of its last use
        Value value;
    };

    std::vector<Way>& set_of(u64 tag) { return sets_[tag & (sets_.size() - 1)]; }

    /// A set takes memory only for the ways that it has used.
    Way& make_room(std::vector<Way>& set) {
        const auto oldest = std::ranges::min_element(set, {}, &Way::stamp);
        if (oldest != set.end() && oldest->stamp == kFree) {
            return *oldest;
        }
        if (set.size() < ways_) {
            return set.emplace_back();
        }
        if (policy_ != Replacement::Random) {
            return *oldest;
        }
        Way& drawn = set[random_ % ways_];
        random_ = xorshift32(random_);
        return drawn;
    }

    u64 ways_;
    std::vector<std::vector<Way>> sets_;
    Replacement policy_;
    u64 stamps_ = kFree;
    u32 random_ = kFirstRandomState;
};

}  // namespace stormsim
