#include "tlm/context_cache/context_cache.h"

namespace stormsim {
namespace {

hmc::Object stored_as(ObjectType type) {
    switch (type) {
        case ObjectType::Qp: return hmc::Object::Qp;
        case ObjectType::Cq: return hmc::Object::Cq;
        default: return hmc::Object::Key;
    }
}

}  // namespace

ContextCache::ContextCache(const sc_core::sc_module_name& name, const ContextCacheConfig& config,
                           Random random, const Probes& probes)
    : sc_module(name),
      probes_(probes),
      most_loads_(config.outstanding_misses),
      connections_{{config.entries, make_policy(config.policy, random)}},
      keys_{{config.key_entries, make_policy(config.policy, random)}} {
    for (u8 number = 0; number <= kKeyReader; ++number) {
        clients_[number] = std::make_unique<Target<ContextRequest>>(sc_core::sc_gen_unique_name("client"),
                                                                    [this, number](ContextRequest& request) {
                                                                        request.client = number;
                                                                        return accept(request);
                                                                    });
    }
}

bool ContextCache::accept(ContextRequest& request) {
    if (request.object.type == ObjectType::Function) {
        std::vector<u64>& words = functions_[request.object];
        words.resize(kContextShapes[raw(ObjectType::Function)].bytes / sizeof(u64));
        request.context = reinterpret_cast<u8*>(words.data());
        return true;
    }
    Side& side = side_of(request.object);
    if (request.unlock) {
        request.entry->dirty = request.entry->dirty || request.client != kKeyReader;
        side.pool.unlock(*request.entry);
        if (side.short_of_slots) {
            serve_queues();
        }
        return true;
    }
    if (ContextPool::Entry* entry = side.pool.find(request.object);
        entry != nullptr && !side.short_of_slots) {
        return join(side, request, *entry);
    }
    side.queued.push(request);
    serve_queues();
    return false;
}

/// Locks a context that has a slot. False if it is still loading.
bool ContextCache::join(Side& side, ContextRequest& request, ContextPool::Entry& entry) {
    ++side.hits;
    side.pool.lock(entry);
    request.entry = &entry;
    request.context = entry.bytes();
    const auto load = std::ranges::find(loads_, &entry, &Transfer::entry);
    if (load == loads_.end()) {
        return true;
    }
    (*load)->waiters.push(request);
    return false;
}

void ContextCache::serve_queues() {
    pump_([this] {
        serve(keys_);
        serve(connections_);
        congested_.set_if(!keys_.queued.empty() || !connections_.queued.empty(), now());
    });
}

void ContextCache::serve(Side& side) {
    while (!side.queued.empty()) {
        const ObjectId object = side.queued.front().object;
        if (ContextPool::Entry* entry = side.pool.find(object)) {
            ContextRequest& request = side.queued.pop();
            if (join(side, request, *entry)) {
                clients_[request.client]->respond(request);
            }
            continue;
        }
        if (loads_.size() == most_loads_ || !make_room(side, object.type)) {
            return;
        }
        ++side.misses;
        ContextRequest& request = side.queued.pop();
        request.entry = &side.pool.insert(object);
        request.context = request.entry->bytes();
        Transfer& load = prepare(object, request.entry);
        load.waiters.push(request);
        loads_.push_back(&load);
        hmc.send(load.request);
    }
}

bool ContextCache::make_room(Side& side, ObjectType type) {
    while (!side.pool.has_room_for(type)) {
        ContextPool::Entry* victim = side.pool.evict();
        if (victim == nullptr) {
            side.short_of_slots = true;
            return false;
        }
        if (victim->dirty) {
            ++write_backs_;
            Transfer& write_back = prepare(victim->object, nullptr);
            victim->save(write_back.request.data);
            hmc.send(write_back.request);
        }
    }
    side.short_of_slots = false;
    return true;
}

ContextCache::Transfer& ContextCache::prepare(const ObjectId& object, ContextPool::Entry* loading) {
    Transfer& transfer = transfers_.take();
    transfer.object = object;
    transfer.began = now();
    transfer.entry = loading;
    transfer.request = {.function = object.function,
                        .type = stored_as(object.type),
                        .index = object.index,
                        .data = std::span(transfer.image).first(kContextShapes[raw(object.type)].saved_bytes),
                        .is_write = loading == nullptr,
                        .owner = &transfer};
    return transfer;
}

void ContextCache::transferred(HmcRequest& request) {
    Transfer& transfer = *static_cast<Transfer*>(request.owner);
    if (probes_.activity != nullptr) {
        probes_.activity->context_moved({transfer.began, now()}, transfer.object, request.is_write);
    }
    if (transfer.entry != nullptr) {
        // A context with no backing stays zero, which is that of an object that does not exist.
        if (request.ok) {
            transfer.entry->restore(request.data);
        }
        std::erase(loads_, &transfer);
        serve_queues();
        while (!transfer.waiters.empty()) {
            ContextRequest& waiter = transfer.waiters.pop();
            clients_[waiter.client]->respond(waiter);
        }
    }
    transfers_.give_back(transfer);
}

ContextCacheStatistics ContextCache::statistics() const {
    return {.utilization = congested_.share(now()),
            .miss_rate = share_of(connections_.misses, connections_.misses + connections_.hits),
            .key_miss_rate = share_of(keys_.misses, keys_.misses + keys_.hits),
            .hits = connections_.hits + keys_.hits,
            .misses = connections_.misses + keys_.misses,
            .write_backs = write_backs_};
}

std::string ContextCache::waiting() const {
    if (connections_.short_of_slots || keys_.short_of_slots) {
        return "a miss waits for a context to be unlocked";
    }
    return loads_.empty() ? "" : std::to_string(loads_.size()) + " loads wait for the HMC";
}

}  // namespace stormsim
