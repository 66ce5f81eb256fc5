// The library functions that the compiler calls to copy and clear structs.

#include <stddef.h>  // NOLINT(modernize-deprecated-headers): the RV32 toolchain has no C++ library

#include "models/base/integers.h"

using stormsim::u32;
using stormsim::u8;

namespace {

using Word [[gnu::may_alias]] = u32;
constexpr size_t kBlockBytes = 4 * sizeof(Word);

bool is_aligned(const void* address) { return reinterpret_cast<uintptr_t>(address) % sizeof(Word) == 0; }

}  // namespace

extern "C" void* memcpy(void* destination, const void* source, size_t bytes) {
    auto* to = static_cast<u8*>(destination);
    const auto* from = static_cast<const u8*>(source);
    u8* const end = to + bytes;
    if (is_aligned(to) && is_aligned(from)) {
        for (u8* const stop = end - bytes % kBlockBytes; to != stop; to += kBlockBytes, from += kBlockBytes) {
            // All loads come first, so that no store waits for one.
            const auto* in = reinterpret_cast<const Word*>(from);
            const Word first = in[0];
            const Word second = in[1];
            const Word third = in[2];
            const Word fourth = in[3];
            auto* out = reinterpret_cast<Word*>(to);
            out[0] = first;
            out[1] = second;
            out[2] = third;
            out[3] = fourth;
        }
        for (u8* const stop = end - bytes % sizeof(Word); to != stop;
             to += sizeof(Word), from += sizeof(Word)) {
            *reinterpret_cast<Word*>(to) = *reinterpret_cast<const Word*>(from);
        }
    }
    while (to != end) {
        *to++ = *from++;
    }
    return destination;
}

extern "C" void* memset(void* destination, int value, size_t bytes) {
    auto* to = static_cast<u8*>(destination);
    u8* const end = to + bytes;
    if (is_aligned(to)) {
        const Word word = static_cast<u8>(value) * 0x01010101U;
        for (u8* const stop = end - bytes % kBlockBytes; to != stop; to += kBlockBytes) {
            auto* out = reinterpret_cast<Word*>(to);
            out[0] = out[1] = out[2] = out[3] = word;
        }
        for (u8* const stop = end - bytes % sizeof(Word); to != stop; to += sizeof(Word)) {
            *reinterpret_cast<Word*>(to) = word;
        }
    }
    while (to != end) {
        *to++ = static_cast<u8>(value);
    }
    return destination;
}
