#pragma once

#include <memory>
#include <span>
#include <vector>

#include "models/cache/replacement.h"
#include "models/context/contexts.h"
#include "models/context/object_table.h"

namespace stormsim {

/// The slots of a context cache, without time: which contexts are on chip, which are locked, and which goes.
class ContextPool {
  public:
    struct Entry {
        ObjectId object{};
        std::vector<u64> words;
        u32 number = 0;
        u32 locks = 0;
        bool dirty = false;
        u8 warm_storms = 0;  ///< A bit for each storm that has refilled its scratch since the load

        u8* bytes() { return reinterpret_cast<u8*>(words.data()); }
        /// Copies what host memory keeps of each section, end to end.
        void save(std::span<u8> image);
        void restore(std::span<const u8> image);
    };

    ContextPool(u32 slots, std::unique_ptr<ReplacementPolicy> policy)
        : free_slots_(slots), policy_(std::move(policy)) {}

    /// Null on a miss.
    Entry* find(const ObjectId& object) { return present_[object]; }
    void lock(Entry& entry);
    void unlock(Entry& entry);

    [[nodiscard]] bool has_room_for(ObjectType type) const { return free_slots_ >= slots_for(type); }
    /// Returns a zeroed entry with one lock. There must be room.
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
