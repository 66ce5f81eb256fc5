#pragma once

#include <memory>
#include <vector>

#include "models/base/fifo.h"
#include "models/cache/replacement.h"
#include "models/context/contexts.h"
#include "models/context/object_table.h"

namespace stormsim {

/// The slots of a context cache, without time or data: which contexts are on chip, which are locked, and
/// which goes.
class ContextPool {
  public:
    /// A lock that has not been granted.
    struct Waiter {
        ObjectId object{};
        u16 tag = 0;
        Waiter* next = nullptr;
    };

    struct Entry {
        ObjectId object{};
        u32 number = 0;
        u32 locks = 0;
        bool dirty = false;
        Fifo<Waiter> waiters{};  ///< For its load

        [[nodiscard]] bool is_loading() const { return !waiters.empty(); }
    };

    ContextPool(u32 slots, std::unique_ptr<ReplacementPolicy> policy)
        : free_slots_(slots), policy_(std::move(policy)) {}

    /// Only while the pool is empty.
    void use_policy(std::unique_ptr<ReplacementPolicy> policy) { policy_ = std::move(policy); }

    /// Null on a miss.
    Entry* find(const ObjectId& object) { return present_[object]; }
    Entry& operator[](u32 number) { return *entries_[number]; }

    void lock(Entry& entry) {
        if (entry.locks++ == 0) {
            policy_->locked(entry.number);
        }
    }

    void unlock(Entry& entry) {
        if (--entry.locks == 0) {
            policy_->released(entry.number);
        }
    }

    [[nodiscard]] bool has_room_for(ObjectType type) const { return free_slots_ >= slots_for(type); }
    /// Returns a clean entry with one lock. There must be room.
    Entry& insert(const ObjectId& object);
    /// Frees the slots of one unlocked entry, which stays readable until the next insert. Null if all are
    /// locked.
    Entry* evict();

  private:
    u32 free_slots_;
    std::unique_ptr<ReplacementPolicy> policy_;
    ObjectTable<Entry*> present_;
    std::vector<std::unique_ptr<Entry>> entries_;
    std::vector<u32> unused_;
};

}  // namespace stormsim
