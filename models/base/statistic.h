#pragma once

#include <type_traits>

#include "models/base/reflect.h"
#include "models/base/units.h"

namespace stormsim {

/// A share, such as busy time over elapsed time. Both terms accumulate, so two samples give the share
/// between them.
struct Ratio {
    double part = 0;
    double whole = 0;

    [[nodiscard]] constexpr double value() const { return whole > 0 ? part / whole : 0; }
    friend constexpr Ratio operator-(Ratio a, Ratio b) { return {a.part - b.part, a.whole - b.whole}; }
};

constexpr Ratio share_of(u64 part, u64 whole) {
    return {static_cast<double>(part), static_cast<double>(whole)};
}

/// The share of `elapsed` for which `units` identical resources were busy.
constexpr Ratio share_of(Duration busy, Duration elapsed, u64 units = 1) {
    return {static_cast<double>(busy.count()),
            static_cast<double>(elapsed.count()) * static_cast<double>(units)};
}

/// What a record of statistics accumulated between two samples.
template <reflect::Record Statistics>
Statistics since(const Statistics& earlier, const Statistics& later) {
    Statistics difference{};
    reflect::for_each_member<Statistics>([&](const char*, auto member, auto...) {
        if constexpr (reflect::Record<std::remove_cvref_t<decltype(later.*member)>>) {
            difference.*member = since(earlier.*member, later.*member);
        } else {
            difference.*member = later.*member - earlier.*member;
        }
    });
    return difference;
}

}  // namespace stormsim

/// Declares a statistic. Its unit follows from its type: u64 is a count, Bytes bytes and Ratio a share.
#define STORMSIM_STATISTIC(Type, name, meaning) \
    Type name{};                                \
    STORMSIM_DESCRIBE_MEMBER(name, meaning)
