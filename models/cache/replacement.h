#pragma once

#include <memory>
#include <optional>

#include "models/base/integers.h"

namespace stormsim {

enum class Replacement : u8 { Lru, Fifo, Random };

/// Marsaglia's generator, which takes few gates.
constexpr u32 xorshift32(u32 state) {
    state ^= state << 13U;
    state ^= state >> 17U;
    return state ^ (state << 5U);
}

/// Chooses which entry of a fully associative cache to evict. Entries are small numbers, which the cache
/// reuses. An entry is a candidate only between `released` and its next `locked`.
class ReplacementPolicy {
  public:
    virtual ~ReplacementPolicy() = default;

    /// The entry now holds a new object, and is locked.
    virtual void filled(u32 entry) = 0;
    virtual void locked(u32 entry) = 0;
    virtual void released(u32 entry) = 0;
    /// Removes one candidate and returns it, if there is any.
    virtual std::optional<u32> evict() = 0;
};

/// `seed` is for Random, and must not be zero.
std::unique_ptr<ReplacementPolicy> make_policy(Replacement kind, u32 seed);

}  // namespace stormsim
