#pragma once

#include "models/base/ids.h"
#include "models/base/reflect.h"

namespace stormsim {

/// What an activation works on. A function's state is always on chip; the rest is cached.
/// Qp is a RoCE QP.
enum class ObjectType : u8 { Qp, Cq, Key, Function, IwarpQp, Srq };
inline constexpr u32 kObjectTypes = raw(ObjectType::Srq) + 1;

inline constexpr const char* kObjectNames[kObjectTypes] = {"qp", "cq", "key", "function", "iwarp_qp", "srq"};

constexpr bool is_qp(ObjectType type) { return type == ObjectType::Qp || type == ObjectType::IwarpQp; }

struct ObjectId {
    STORMSIM_RECORD(ObjectId);
    STORMSIM_FIELD(u32, index);
    STORMSIM_FIELD(ObjectType, type);
    STORMSIM_FIELD(FunctionId, function);
    /// Counts the QPs that have had this index, so that a message for a destroyed one is recognised.
    STORMSIM_FIELD(u16, epoch);
};

/// A message's position in the catalogue of messages.h.
enum class MessageKind : u8 {};

struct MessageHeader {
    STORMSIM_RECORD(MessageHeader);
    STORMSIM_FIELD(ObjectId, object);
    STORMSIM_FIELD(MessageKind, kind);
    STORMSIM_FIELD(u8, traffic_class);
    /// Header and body, a multiple of four. A body that ends in an array may stop short of its end.
    STORMSIM_FIELD(u16, bytes);
    /// Counts invalidations of keys; a storm's shell stamps it as the activation starts. Translations that
    /// a context made under another value are stale.
    STORMSIM_FIELD(u32, key_generation);
};

inline constexpr u32 kMostMessageSize = 352;

struct Message {
    MessageHeader header;
    alignas(8) u8 body_bytes[kMostMessageSize - sizeof(MessageHeader)];

    template <class Body>
    [[nodiscard]] const Body& body() const {
        return *reinterpret_cast<const Body*>(body_bytes);
    }
    template <class Body>
    Body& body() {
        return *reinterpret_cast<Body*>(body_bytes);
    }
};

/// A storm's ports move this many bytes a cycle, and each message in an outbox starts at a multiple of it.
inline constexpr u32 kBeatBytes = 32;
inline constexpr u32 kMostSectionBytes = 1920;
inline constexpr u32 kOutboxBytes = 2048;

/// The messages that one activation emitted, in order.
struct Outbox {
    alignas(kBeatBytes) u8 bytes[kOutboxBytes];
    u32 used;

    /// Calls `visit(const Message&)` on each. Only a message's first `header.bytes` are defined.
    template <class Visitor>
    void for_each(Visitor visit) const {
        for (u32 offset = 0; offset < used;) {
            const auto& message = *reinterpret_cast<const Message*>(bytes + offset);
            visit(message);
            offset += round_up<u32>(message.header.bytes, kBeatBytes);
        }
    }
};

}  // namespace stormsim
