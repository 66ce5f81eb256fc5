#include "models/cache/context_pool.h"

namespace stormsim {

ContextPool::Entry& ContextPool::insert(const ObjectId& object) {
    if (unused_.empty()) {
        unused_.push_back(static_cast<u32>(entries_.size()));
        entries_.push_back(std::make_unique<Entry>());
    }
    Entry& entry = *entries_[unused_.back()];
    entry.number = unused_.back();
    unused_.pop_back();
    entry.object = object;
    entry.locks = 1;
    entry.dirty = false;
    free_slots_ -= slots_for(object.type);
    present_[object] = &entry;
    policy_->filled(entry.number);
    return entry;
}

ContextPool::Entry* ContextPool::evict() {
    const std::optional<u32> victim = policy_->evict();
    if (!victim) {
        return nullptr;
    }
    Entry& entry = *entries_[*victim];
    free_slots_ += slots_for(entry.object.type);
    present_[entry.object] = nullptr;
    unused_.push_back(*victim);
    return &entry;
}

}  // namespace stormsim
