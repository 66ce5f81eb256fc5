#pragma once

#include <chrono>
#include <compare>

#include "models/base/integers.h"

namespace stormsim {

/// Simulated time: a span, or an instant counted from the start of the simulation.
using Duration = std::chrono::duration<i64, std::pico>;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace): `550ns` is a Duration

/// A whole number of one unit. Quantities of different units do not mix.
template <class Unit>
class Quantity {
  public:
    constexpr Quantity() = default;
    constexpr explicit Quantity(u64 count) : count_(count) {}

    [[nodiscard]] constexpr u64 count() const { return count_; }
    constexpr auto operator<=>(const Quantity&) const = default;

    constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
    constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
    friend constexpr Quantity operator+(Quantity a, Quantity b) { return Quantity(a.count_ + b.count_); }
    friend constexpr Quantity operator-(Quantity a, Quantity b) { return Quantity(a.count_ - b.count_); }
    friend constexpr Quantity operator*(Quantity a, u64 factor) { return Quantity(a.count_ * factor); }

  private:
    u64 count_ = 0;
};

using Bytes = Quantity<struct ByteUnit>;
using Cycles = Quantity<struct CycleUnit>;
using BitRate = Quantity<struct BitPerSecondUnit>;
using Frequency = Quantity<struct HertzUnit>;

// NOLINTBEGIN(google-runtime-int): the language fixes the type of a literal
constexpr Bytes operator""_B(unsigned long long count) { return Bytes(count); }
constexpr Bytes operator""_KiB(unsigned long long count) { return Bytes(count << 10U); }
constexpr Bytes operator""_MiB(unsigned long long count) { return Bytes(count << 20U); }
constexpr Bytes operator""_GiB(unsigned long long count) { return Bytes(count << 30U); }
constexpr Cycles operator""_cycles(unsigned long long count) { return Cycles(count); }
constexpr BitRate operator""_Mbps(unsigned long long count) { return BitRate(count * 1'000'000); }
constexpr BitRate operator""_Gbps(unsigned long long count) { return BitRate(count * 1'000'000'000); }
constexpr Frequency operator""_MHz(unsigned long long count) { return Frequency(count * 1'000'000); }
// NOLINTEND(google-runtime-int)

/// The time that `count` things take at `per_second` of them a second, to the nearest picosecond.
constexpr Duration time_at_rate(u64 count, u64 per_second) {
    const double picoseconds = static_cast<double>(count) * 1e12 / static_cast<double>(per_second);
    return Duration(
        static_cast<i64>(picoseconds + 0.5));  // NOLINT(bugprone-incorrect-roundings): not negative
}

constexpr Duration operator/(Bytes size, BitRate rate) {
    return time_at_rate(size.count() * 8, rate.count());
}
constexpr Duration operator/(Cycles cycles, Frequency clock) {
    return time_at_rate(cycles.count(), clock.count());
}

constexpr double in_nanoseconds(Duration time) { return static_cast<double>(time.count()) / 1e3; }
constexpr double in_seconds(Duration time) { return static_cast<double>(time.count()) / 1e12; }

}  // namespace stormsim
