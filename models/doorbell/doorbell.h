#pragma once

#include <cstring>
#include <optional>

#include "models/context/messages.h"

namespace stormsim {

/// A decoded write to the BAR: the short message that it stands for.
struct Doorbell {
    ObjectId object{};
    MessageKind kind{};
    u8 body_bytes = 0;
    alignas(8) u8 body[16]{};

    template <class Body>
    static Doorbell of(ObjectType type, u32 index, const Body& contents) {
        static_assert(sizeof(Body) <= sizeof body);
        Doorbell doorbell{{.index = index, .type = type}, kKindOf<Body>, sizeof(Body)};
        std::memcpy(doorbell.body, &contents, sizeof(Body));
        return doorbell;
    }

    void write_to(Message& message) const {
        message.header = {
            .object = object, .kind = kind, .bytes = static_cast<u16>(sizeof(MessageHeader) + body_bytes)};
        std::memcpy(message.body_bytes, body, sizeof body);
    }
};

namespace qed {

/// Nothing if the write is to no register, has the wrong width, or names no object.
std::optional<Doorbell> decode_bar_write(u64 offset, u64 value, u32 bytes);

}  // namespace qed
}  // namespace stormsim
