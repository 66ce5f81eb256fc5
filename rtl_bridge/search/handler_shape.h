#pragma once

// What a handler's input may hold, for a search that makes inputs up.

#include <array>
#include <vector>

#include "models/context/message.h"

namespace stormsim {

/// A message, and then a section.
inline constexpr u32 kSectionOffset = kMostMessageSize;
inline constexpr u32 kInputBytes = kSectionOffset + kMostSectionBytes;

struct HandlerInput {
    alignas(8) std::array<u8, kInputBytes> bytes{};

    [[nodiscard]] u32 get(u32 offset, u32 size) const {
        u32 value = 0;
        for (u32 byte = 0; byte < size; ++byte) {
            value |= u32{bytes[offset + byte]} << (8 * byte);
        }
        return value;
    }
    void set(u32 offset, u32 size, u32 value) {
        for (u32 byte = 0; byte < size; ++byte) {
            bytes[offset + byte] = static_cast<u8>(value >> (8 * byte));
        }
    }
};

/// A field beyond whose limit the C++ is undefined, such as a bool or an index.
struct FieldLimit {
    u32 offset = 0;
    u32 bytes = 0;
    u32 most = 0;
};

struct HandlerShape {
    StormId storm{};
    MessageHeader header{};  ///< Its object type, kind and length
    u32 section_bytes = 0;
    std::vector<FieldLimit> limits;
    // For each byte of the input. Zero is none.
    std::array<u8, kInputBytes> limit_at{};  ///< One more than its place in `limits`
    std::array<u8, kInputBytes> array_at{};  ///< A number for the outermost array that holds it
};

/// One for each handler of each storm.
std::vector<HandlerShape> handler_shapes();

}  // namespace stormsim
