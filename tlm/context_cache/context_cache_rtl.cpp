// The part of the context cache's shell that talks to RTL.

#include "tlm/context_cache/context_cache.h"

namespace stormsim {

void ContextCache::use_rtl(const BoundaryFactory& make) {
    rtl_ = make("context_cache", "");
    in_the_loop_ = rtl_ != nullptr && rtl_->in_the_loop();
}

/// Not in `use_rtl`, so that a failure comes while the simulation can be stopped.
void ContextCache::seed_rtl() {
    if (!std::exchange(seeded_, true)) {
        send_record(*rtl_, seed_);
        rtl_->settle();
    }
}

bool ContextCache::tick() {
    const bool ticked = rtl_->tick([this](ChannelNumber channel, const Transaction& output) {
        if (channel == raw(ContextChannel::Status)) {
            deliver(output.as<ContextStatus>());
        } else if (channel == raw(ContextChannel::Grant)) {
            if (const auto grant = output.as<ContextGrant>(); is_possible(grant)) {
                deliver(grant);
            }
        } else if (const auto order = output.as<ContextTransfer>(); is_possible(order)) {
            deliver(order);
        }
    });
    // With no fill or unlock to come, nothing would wake the RTL for the locks that wait.
    const std::size_t waiting = kContextTags - sides_[0].free_tags.size() - sides_[1].free_tags.size();
    if (!ticked && waiting > 0 && loads_ == 0 && held_ == 0) {
        rtl_->fail("grant.count", std::to_string(waiting) + " more", "none, and idle");
    }
    return ticked;
}

bool ContextCache::is_possible(const ContextGrant& grant) {
    if (grant.tag >= kContextTags || tagged_[grant.tag] == nullptr) {
        rtl_->fail("grant.tag", "that of a lock which waits", std::to_string(grant.tag));
        return false;
    }
    const ObjectId& object = tagged_[grant.tag]->object;
    if (const ContextEntry* entry = side_of(object.type).find(grant.entry);
        entry == nullptr || !entry->holds(object)) {
        rtl_->fail("grant.entry", "one that was filled with the lock's context", std::to_string(grant.entry));
        return false;
    }
    return true;
}

bool ContextCache::is_possible(const ContextTransfer& order) {
    const auto refuse = [this](const char* field, const std::string& wanted, u32 found) {
        rtl_->fail(std::string("transfer.") + field, wanted, std::to_string(found));
        return false;
    };
    if (raw(order.object_type) >= kObjectTypes || order.object_type == ObjectType::Function) {
        return refuse("object_type", "a QP, a CQ, a key or an SRQ", raw(order.object_type));
    }
    const Side& side = side_of(order.object_type);
    const ContextEntry* entry = side.find(order.entry);
    if (order.entry >= side.slots) {
        return refuse("entry", "less than " + std::to_string(side.slots), order.entry);
    }
    if (entry != nullptr && (entry->users > 0 || !entry->loaded)) {
        return refuse("entry", "one that is neither locked nor loading", order.entry);
    }
    if (order.write_back != 0) {
        return (entry != nullptr && entry->holds(order.object())) ||
               refuse("entry", "one that holds the context to be written back", order.entry);
    }
    return loads_ < most_loads_ ||
           refuse("count", "at most " + std::to_string(most_loads_) + " loads", loads_ + 1);
}

}  // namespace stormsim
