#pragma once

#include <span>

#include "models/base/integers.h"

namespace stormsim::capture {

/// The number in `width` bytes from `at`, which must lie within `bytes`.
template <class Word>
Word big_endian(std::span<const u8> bytes, std::size_t at, std::size_t width = sizeof(Word)) {
    u64 value = 0;
    for (const u8 byte : bytes.subspan(at, width)) {
        value = (value << 8U) | byte;
    }
    return static_cast<Word>(value);
}

}  // namespace stormsim::capture
