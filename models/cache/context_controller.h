#pragma once

#include <array>
#include <optional>
#include <vector>

#include "models/cache/context_interface.h"
#include "models/cache/context_pool.h"

namespace stormsim {

/// The decisions of the context cache, without time or data. Each input has its whole effect before it
/// returns, and adds what it puts out to `outputs`.
class ContextController {
  public:
    struct Shape {
        u32 entries;
        u32 key_entries;
        u32 most_loads;
        Replacement policy;
    };

    ContextController(const Shape& shape, ContextSeed seed);

    /// A shortcut for a lock whose only output would be its grant: takes the lock and returns the entry's
    /// number. Otherwise it does nothing.
    std::optional<u32> lock_at_once(const ObjectId& object) {
        Side& side = side_of(pool_for(object.type));
        ContextPool::Entry* entry = side.pool.find(object);
        if (entry == nullptr || entry->is_loading() || side.short_of_slots) {
            return std::nullopt;
        }
        side.pool.lock(*entry);
        return entry->number;
    }

    void take(const ContextLock& lock);
    void take(const ContextFill& fill);
    void take(const ContextUnlock& unlock) {
        Side& side = side_of(unlock.pool);
        ContextPool::Entry& entry = side.pool[unlock.entry];
        entry.dirty = entry.dirty || unlock.dirty != 0;
        side.pool.unlock(entry);
        if (side.short_of_slots) {
            serve_queues();
        }
    }

    ContextPool& pool(PoolId id) { return side_of(id).pool; }

    /// Oldest first. The caller clears it.
    std::vector<ContextOutput>& outputs() { return outputs_; }

  private:
    using Waiter = ContextPool::Waiter;

    struct Side {
        ContextPool pool;
        Fifo<Waiter> queued{};
        bool short_of_slots = false;  ///< Then hits queue too, or busy contexts could starve the miss
    };

    Side& side_of(PoolId pool) { return sides_[raw(pool)]; }
    void join(Side& side, Waiter& waiter, ContextPool::Entry& entry);
    void serve_queues();
    void serve(Side& side);
    bool make_room(Side& side, ObjectType type);
    void transfer(const ContextPool::Entry& entry, bool write_back);

    u32 most_loads_;
    u32 loads_ = 0;
    std::array<Side, kContextPools> sides_;
    std::vector<Waiter> waiters_{kContextTags};
    ContextStatus status_{};
    std::vector<ContextOutput> outputs_;
};

}  // namespace stormsim
