#include "models/cache/context_pool.h"

#include <cstring>

namespace stormsim {

void ContextPool::Entry::save(std::span<u8> image) {
    for (const SectionPlace& section : kContextShapes[raw(object.type)].sections) {
        std::memcpy(image.data(), bytes() + section.offset, section.saved_bytes);
        image = image.subspan(section.saved_bytes);
    }
}

void ContextPool::Entry::restore(std::span<const u8> image) {
    for (const SectionPlace& section : kContextShapes[raw(object.type)].sections) {
        std::memcpy(bytes() + section.offset, image.data(), section.saved_bytes);
        image = image.subspan(section.saved_bytes);
    }
}

void ContextPool::lock(Entry& entry) {
    if (entry.locks++ == 0) {
        policy_->locked(entry.number);
    }
}

void ContextPool::unlock(Entry& entry) {
    if (--entry.locks == 0) {
        policy_->released(entry.number);
    }
}

ContextPool::Entry& ContextPool::insert(const ObjectId& object) {
    if (unused_.empty()) {
        unused_.push_back(static_cast<u32>(entries_.size()));
        entries_.push_back(std::make_unique<Entry>());
    }
    Entry& entry = *entries_[unused_.back()];
    entry.number = unused_.back();
    unused_.pop_back();
    entry.object = object;
    entry.words.assign(kContextShapes[raw(object.type)].bytes / sizeof(u64), 0);
    entry.locks = 1;
    entry.dirty = false;
    entry.warm_storms = 0;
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
