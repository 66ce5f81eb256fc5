#pragma once

// The context cache's transactions, which the model and RTL both take. docs/rtl/context_cache.md specifies
// them.

#include <variant>

#include "models/boundary/interface.h"
#include "models/context/message.h"

namespace stormsim {

enum class ContextChannel : u8 { Seed, Lock, Unlock, Fill, Grant, Transfer, Status };

enum class PoolId : u8 { Connections, Keys };
inline constexpr u32 kContextPools = 2;
constexpr PoolId pool_for(ObjectType type) {
    return type == ObjectType::Key || type == ObjectType::Srq ? PoolId::Keys : PoolId::Connections;
}

/// A lock has a tag until it is granted.
inline constexpr u32 kContextTags = 2048;

struct ContextSeed {
    STORMSIM_RECORD(ContextSeed);
    static constexpr ContextChannel kChannel = ContextChannel::Seed;
    STORMSIM_FIELD(u32, state);  ///< Of the generators that draw random victims; not zero
};

struct ContextLock {
    STORMSIM_RECORD(ContextLock);
    static constexpr ContextChannel kChannel = ContextChannel::Lock;
    STORMSIM_FIELD(u32, index);
    STORMSIM_FIELD(ObjectType, object_type);
    STORMSIM_FIELD(FunctionId, function_id);
    STORMSIM_FIELD(u16, tag);

    static ContextLock of(const ObjectId& object, u16 tag) {
        return {object.index, object.type, object.function, tag};
    }
    [[nodiscard]] ObjectId object() const { return {index, object_type, function_id}; }
};

struct ContextUnlock {
    STORMSIM_RECORD(ContextUnlock);
    static constexpr ContextChannel kChannel = ContextChannel::Unlock;
    STORMSIM_FIELD(u32, entry);
    STORMSIM_FIELD(PoolId, pool);
    STORMSIM_FIELD(u8, dirty);
    STORMSIM_FIELD(u16, reserved);
};

/// A load has ended.
struct ContextFill {
    STORMSIM_RECORD(ContextFill);
    static constexpr ContextChannel kChannel = ContextChannel::Fill;
    STORMSIM_FIELD(u32, entry);
    STORMSIM_FIELD(PoolId, pool);
    STORMSIM_ARRAY(u8, reserved, 3);
};

struct ContextGrant {
    STORMSIM_RECORD(ContextGrant);
    static constexpr ContextChannel kChannel = ContextChannel::Grant;
    STORMSIM_FIELD(u32, entry);
    STORMSIM_FIELD(u16, tag);
    STORMSIM_FIELD(u16, reserved);
};

/// A load or a write-back. They share a channel, because their order matters.
struct ContextTransfer {
    STORMSIM_RECORD(ContextTransfer);
    static constexpr ContextChannel kChannel = ContextChannel::Transfer;
    STORMSIM_FIELD(u32, entry);
    STORMSIM_FIELD(u32, index);
    STORMSIM_FIELD(ObjectType, object_type);
    STORMSIM_FIELD(FunctionId, function_id);
    STORMSIM_FIELD(u8, write_back);
    STORMSIM_FIELD(u8, reserved);

    [[nodiscard]] ObjectId object() const { return {index, object_type, function_id}; }
};

/// Put out when it changes.
struct ContextStatus {
    STORMSIM_RECORD(ContextStatus);
    static constexpr ContextChannel kChannel = ContextChannel::Status;
    STORMSIM_FIELD(u8, congested);  ///< A miss waits for a slot, or for its turn to load
    STORMSIM_FIELD(u8, short_of_slots);
};

using ContextOutput = std::variant<ContextGrant, ContextTransfer, ContextStatus>;

const Interface& context_cache_interface();

}  // namespace stormsim
