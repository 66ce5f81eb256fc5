#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): the RV32 toolchain has no C++ library

namespace stormsim {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;

/// The number behind an enumerator or an id.
template <class Enum>
constexpr auto raw(Enum value) {
    return static_cast<__underlying_type(Enum)>(value);
}

template <class T>
constexpr T lesser(T left, T right) {
    return right < left ? right : left;
}

template <class T>
constexpr T divide_up(T value, T divisor) {
    return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T multiple) {
    return divide_up(value, multiple) * multiple;
}

}  // namespace stormsim
