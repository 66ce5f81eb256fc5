#pragma once

#include "models/base/integers.h"
#include "models/base/reflect.h"

namespace stormsim {

enum class ByteOrder : u8 { Little, Big };

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "layouts are shared with a little-endian core");

/// `Width` bits, `Shift` up from the low end of the `Word` at byte `Offset` of a descriptor or header.
/// Little-endian fields belong to descriptors, which must be aligned to four bytes. Big-endian fields
/// belong to wire headers, which may lie anywhere.
template <ByteOrder Order, class Word, unsigned Offset, unsigned Shift = 0, unsigned Width = 8 * sizeof(Word)>
struct BitField {
    static_assert(Width > 0 && Shift + Width <= 8 * sizeof(Word));
    static constexpr u64 kMask = ~u64{0} >> (64 - Width);

    static Word get(const u8* base) { return static_cast<Word>((load(base) >> Shift) & Word{kMask}); }

    /// Stores the low `Width` bits of `value` and leaves the rest of the word alone.
    static void set(u8* base, u64 value) {
        const auto kept = static_cast<Word>(load(base) & ~(kMask << Shift));
        const Word word = in_order(static_cast<Word>(kept | ((value & kMask) << Shift)));
        __builtin_memcpy(static_cast<u8*>(__builtin_assume_aligned(base, kAlignment)) + Offset, &word,
                         sizeof word);
    }

  private:
    static constexpr unsigned kAlignment = Order == ByteOrder::Little ? 4 : 1;

    static Word load(const u8* base) {
        Word word = 0;
        __builtin_memcpy(&word, static_cast<const u8*>(__builtin_assume_aligned(base, kAlignment)) + Offset,
                         sizeof word);
        return in_order(word);
    }

    static Word in_order(Word word) {
        if constexpr (Order == ByteOrder::Little || sizeof word == 1) {
            return word;
        } else if constexpr (sizeof word == 2) {
            return __builtin_bswap16(word);
        } else if constexpr (sizeof word == 4) {
            return __builtin_bswap32(word);
        } else {
            return __builtin_bswap64(word);
        }
    }
};

}  // namespace stormsim

/// Declares a bit field of a format that has a `kOrder`: name, word type, byte offset[, shift, width].
#define STORMSIM_BITS(name, ...)                                          \
    static constexpr ::stormsim::BitField<kOrder, __VA_ARGS__> name = {}; \
    STORMSIM_DESCRIBE_MEMBER(name)
