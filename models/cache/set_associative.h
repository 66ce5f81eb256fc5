#pragma once

#include <algorithm>
#include <vector>

#include "models/base/integers.h"

namespace stormsim {

/// A set-associative cache with least-recently-used replacement. The low bits of a tag choose its set.
template <class Value>
class SetAssociative {
  public:
    /// Both are powers of two.
    SetAssociative(u64 entries, u32 ways)
        : ways_(std::min<u64>(ways, entries)), sets_(static_cast<std::size_t>(entries / ways_)) {}

    /// Null on a miss.
    Value* find(u64 tag) {
        for (Way& way : set_of(tag)) {
            if (way.tag == tag) {
                way.last_use = ++uses_;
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
        std::vector<Way>& set = set_of(tag);
        Way& way =
            set.size() < ways_ ? set.emplace_back() : *std::ranges::min_element(set, {}, &Way::last_use);
        way = {tag, ++uses_, Value{}};
        return way.value;
    }

    /// Both ends are included. It visits no set twice.
    void erase(u64 first, u64 last) {
        for (u64 tag = first; tag <= last && tag - first < sets_.size(); ++tag) {
            std::erase_if(set_of(tag), [&](const Way& way) { return way.tag >= first && way.tag <= last; });
        }
    }

  private:
    struct Way {
        u64 tag;
        u64 last_use;
        Value value;
    };

    std::vector<Way>& set_of(u64 tag) { return sets_[tag & (sets_.size() - 1)]; }

    u64 ways_;
    std::vector<std::vector<Way>> sets_;
    u64 uses_ = 0;
};

}  // namespace stormsim
