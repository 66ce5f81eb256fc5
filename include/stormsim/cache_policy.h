#pragma once

// Replacement policies of your own for the context cache. docs/library.md is the manual.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace stormsim {

struct CachedContext {
    enum class Kind { Qp, Cq, Key, Srq };

    Kind kind = Kind::Qp;
    std::uint32_t number = 0;  ///< As the verbs know it. Of a key, its index
    std::uint32_t slots = 0;   ///< That it takes
};

/// Chooses what one pool of the cache evicts. Entries are numbered from 0 up to the pool's slots at most, and
/// a number is used again after its eviction. An entry is a candidate from `released` until `locked`.
class CachePolicy {
  public:
    virtual ~CachePolicy() = default;

    /// A miss has put a context into the entry, which is locked.
    virtual void filled(std::uint32_t entry, const CachedContext& context) = 0;
    /// A hit on a candidate.
    virtual void locked(std::uint32_t entry) = 0;
    /// Its last user has finished.
    virtual void released(std::uint32_t entry) = 0;
    /// Returns a candidate, which is then none. It is called only while there is one.
    virtual std::uint32_t evict() = 0;
};

/// Is called twice for each NIC: for its pool of QPs and CQs, and then for that of keys and SRQs.
using CachePolicyFactory = std::function<std::unique_ptr<CachePolicy>(std::uint32_t slots)>;

/// Makes `name` a value of `context_cache.policy` in each NicSettings made from now on. Throws
/// std::invalid_argument if the name is taken, or has anything but lower-case letters, digits and `_`.
void register_cache_policy(const std::string& name, CachePolicyFactory make);

}  // namespace stormsim
