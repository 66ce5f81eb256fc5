#include "tlm/context_cache/context_cache.h"

namespace stormsim {
namespace {

hmc::Object stored_as(ObjectType type) {
    switch (type) {
        case ObjectType::Qp: return hmc::Object::Qp;
        case ObjectType::IwarpQp: return hmc::Object::IwarpQp;
        case ObjectType::Srq: return hmc::Object::Srq;
        case ObjectType::Cq: return hmc::Object::Cq;
        default: return hmc::Object::WideKey;
    }
}

}  // namespace

ContextCache::ContextCache(const sc_core::sc_module_name& name, const ChipConfig& config, Random random,
                           const Probes& probes)
    : sc_module(name),
      probes_(probes),
      most_loads_(config.context_cache.outstanding_misses),
      seed_(draw_context_seed(random)),
      model_(controller_shape(config.context_cache), seed_),
      sides_{Side{config.context_cache.entries}, Side{config.context_cache.key_entries}},
      clock_("clock", config.core.clock, [this] { return tick(); }) {
    for (u16 tag = kContextTags; tag-- > 0;) {
        sides_[tag / kTagsPerPool].free_tags.push_back(tag);
    }
    for (u8 number = 0; number <= kKeyReader; ++number) {
        clients_[number] = std::make_unique<Target<ContextRequest>>(sc_core::sc_gen_unique_name("client"),
                                                                    [this, number](ContextRequest& request) {
                                                                        request.client = number;
                                                                        return accept(request);
                                                                    });
    }
}

template <class Input>
void ContextCache::submit(const Input& input) {
    if (rtl_ == nullptr) {
        model_.take(input);
        return;
    }
    seed_rtl();
    send_record(*rtl_, input);
    if (in_the_loop_) {
        clock_.wake();
        return;
    }
    const std::size_t earlier = model_.outputs().size();
    model_.take(input);
    expect_outputs(*rtl_, std::span(model_.outputs()).subspan(earlier));
    rtl_->settle();
}

bool ContextCache::accept(ContextRequest& request) {
    if (request.object.type == ObjectType::Function) {
        std::vector<u64>& words = functions_[request.object];
        words.resize(kContextShapes[raw(ObjectType::Function)].bytes / sizeof(u64));
        request.context = reinterpret_cast<u8*>(words.data());
        return true;
    }
    if (!request.unlock) {
        return lock(request);
    }
    --request.entry->users;
    --held_;
    submit(ContextUnlock{.entry = request.entry->number,
                         .pool = pool_for(request.object.type),
                         .dirty = static_cast<u8>(request.client != kKeyReader)});
    if (!model_.outputs().empty()) {
        deliver_outputs();
    }
    return true;
}

bool ContextCache::lock(ContextRequest& request) {
    Side& side = side_of(request.object.type);
    if (side.free_tags.empty()) {
        side.untagged.push(request);
        return false;
    }
    const u16 tag = side.free_tags.back();
    if (const std::optional<u32> number = in_the_loop_ ? std::nullopt : model_.lock_at_once(request.object)) {
        if (rtl_ != nullptr) {
            send_record(*rtl_, ContextLock::of(request.object, tag));
            expect_outputs(*rtl_, {{ContextGrant{.entry = *number, .tag = tag}}});
            rtl_->settle();
        }
        hand_over(request, *number);
        return true;
    }
    side.free_tags.pop_back();
    submit_lock(request, tag);
    deliver_outputs();
    return false;
}

void ContextCache::submit_lock(ContextRequest& request, u16 tag) {
    tagged_[tag] = &request;
    submit(ContextLock::of(request.object, tag));
}

void ContextCache::hand_over(ContextRequest& request, u32 number) {
    Side& side = side_of(request.object.type);
    ContextEntry& entry = *side.entries[number];
    if (std::exchange(entry.granted, true)) {  // One lock for each load has counted as a miss
        ++side.hits;
        ++hits_[raw(stored_as(request.object.type))];
    }
    ++entry.users;
    ++held_;
    request.entry = &entry;
    request.context = entry.bytes();
}

/// A client may answer a grant with further inputs, whose outputs then join the end.
void ContextCache::deliver_outputs() {
    pump_([this] {
        std::vector<ContextOutput>& outputs = model_.outputs();
        for (std::size_t done = 0; done < outputs.size();) {
            const ContextOutput output = outputs[done++];
            std::visit([this](const auto& record) { deliver(record); }, output);
        }
        outputs.clear();
    });
}

void ContextCache::deliver(const ContextGrant& grant) {
    ContextRequest& request = *std::exchange(tagged_[grant.tag], nullptr);
    hand_over(request, grant.entry);
    request.lookup_timed = in_the_loop_;
    if (Side& side = side_of(request.object.type); side.untagged.empty()) {
        side.free_tags.push_back(grant.tag);
    } else {
        submit_lock(side.untagged.pop(), grant.tag);
    }
    clients_[request.client]->respond(request);
}

void ContextCache::deliver(const ContextTransfer& order) {
    Side& side = side_of(order.object_type);
    if (side.find(order.entry) == nullptr) {
        side.entries.resize(std::max(side.entries.size(), std::size_t{order.entry} + 1));
        side.entries[order.entry] = std::make_unique<ContextEntry>();
        side.entries[order.entry]->number = order.entry;
    }
    ContextEntry& entry = *side.entries[order.entry];
    Transfer& transfer = transfers_.take();
    transfer.object = order.object();
    transfer.began = now();
    transfer.entry = order.write_back != 0 ? nullptr : &entry;
    transfer.request = {
        .function = order.function_id,
        .type = stored_as(order.object_type),
        .index = order.index,
        .data = std::span(transfer.image).first(kContextShapes[raw(order.object_type)].saved_bytes),
        .is_write = order.write_back != 0,
        .owner = &transfer};
    if (transfer.request.is_write) {
        ++write_backs_;
        entry.save(transfer.request.data);
    } else {
        ++side.misses;
        ++loads_;
        entry.clear_for(transfer.object);
    }
    hmc.send(transfer.request);
}

void ContextCache::deliver(const ContextStatus& status) {
    congested_.set_if(status.congested != 0, now());
    short_of_slots_ = status.short_of_slots != 0;
}

void ContextCache::transferred(HmcRequest& request) {
    Transfer& transfer = *static_cast<Transfer*>(request.owner);
    if (probes_.activity != nullptr) {
        probes_.activity->context_moved({transfer.began, now()}, transfer.object, request.is_write);
    }
    if (ContextEntry* entry = transfer.entry) {
        // A context that has no backing, or that the host has changed, stays zero: the object does not exist.
        if (request.ok) {
            entry->restore(transfer.image);
        }
        entry->loaded = true;
        --loads_;
        submit(ContextFill{.entry = entry->number, .pool = pool_for(entry->object.type)});
        deliver_outputs();
    }
    transfers_.give_back(transfer);
}

ContextCacheStatistics ContextCache::statistics() const {
    const auto& [connections, keys] = sides_;
    return {.utilization = congested_.share(now()),
            .miss_rate = share_of(connections.misses, connections.misses + connections.hits),
            .key_miss_rate = share_of(keys.misses, keys.misses + keys.hits),
            .hits = connections.hits + keys.hits,
            .misses = connections.misses + keys.misses,
            .write_backs = write_backs_};
}

std::string ContextCache::waiting() const {
    if (short_of_slots_) {
        return "a miss waits for a context to be unlocked";
    }
    return loads_ == 0 ? "" : std::to_string(loads_) + " loads wait for the HMC";
}

}  // namespace stormsim
