#include "models/cache/context_controller.h"

#include <utility>

namespace stormsim {

ContextController::ContextController(const Shape& shape, ContextSeed seed)
    : most_loads_(shape.most_loads),
      sides_{Side{{shape.entries, make_policy(shape.policy, seed.state)}},
             Side{{shape.key_entries, make_policy(shape.policy, seed.state)}}} {}

void ContextController::take(const ContextLock& lock) {
    Side& side = side_of(pool_for(lock.object_type));
    Waiter& waiter = waiters_[lock.tag] = {lock.object(), lock.tag};
    if (ContextPool::Entry* entry = side.pool.find(waiter.object); entry != nullptr && !side.short_of_slots) {
        join(side, waiter, *entry);
    } else {
        side.queued.push(waiter);
        serve_queues();
    }
}

void ContextController::take(const ContextFill& fill) {
    Fifo<Waiter> waiters = std::exchange(side_of(fill.pool).pool[fill.entry].waiters, {});
    --loads_;
    serve_queues();
    while (!waiters.empty()) {
        outputs_.emplace_back(ContextGrant{.entry = fill.entry, .tag = waiters.pop().tag});
    }
}

/// Locks a context that has a slot.
void ContextController::join(Side& side, Waiter& waiter, ContextPool::Entry& entry) {
    side.pool.lock(entry);
    if (entry.is_loading()) {
        entry.waiters.push(waiter);
    } else {
        outputs_.emplace_back(ContextGrant{.entry = entry.number, .tag = waiter.tag});
    }
}

void ContextController::serve_queues() {
    auto& [connections, keys] = sides_;
    serve(keys);
    serve(connections);
    const ContextStatus status{static_cast<u8>(!keys.queued.empty() || !connections.queued.empty()),
                               static_cast<u8>(keys.short_of_slots || connections.short_of_slots)};
    if (status.congested != status_.congested || status.short_of_slots != status_.short_of_slots) {
        status_ = status;
        outputs_.emplace_back(status);
    }
}

void ContextController::serve(Side& side) {
    while (!side.queued.empty()) {
        const ObjectId object = side.queued.front().object;
        if (ContextPool::Entry* entry = side.pool.find(object)) {
            join(side, side.queued.pop(), *entry);
            continue;
        }
        if (loads_ == most_loads_ || !make_room(side, object.type)) {
            return;
        }
        ContextPool::Entry& entry = side.pool.insert(object);
        entry.waiters.push(side.queued.pop());
        ++loads_;
        transfer(entry, false);
    }
}

bool ContextController::make_room(Side& side, ObjectType type) {
    while (!side.pool.has_room_for(type)) {
        const ContextPool::Entry* victim = side.pool.evict();
        if (victim == nullptr) {
            side.short_of_slots = true;
            return false;
        }
        if (victim->dirty) {
            transfer(*victim, true);
        }
    }
    side.short_of_slots = false;
    return true;
}

void ContextController::transfer(const ContextPool::Entry& entry, bool write_back) {
    outputs_.emplace_back(ContextTransfer{.entry = entry.number,
                                          .index = entry.object.index,
                                          .object_type = entry.object.type,
                                          .function_id = entry.object.function,
                                          .write_back = static_cast<u8>(write_back)});
}

}  // namespace stormsim
