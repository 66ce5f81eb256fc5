#pragma once

#include <vector>

#include "testbenches/scenario/parameters.h"

namespace stormsim {

/// Evenly spaced numbers, in a parameter's smallest unit; for a fraction, that is a trillionth.
struct Progression {
    u64 first = 0;
    u64 step = 0;
    u64 count = 1;  ///< Stops at the largest u64
};

struct ValueRange {
    std::vector<Progression> parts;
    bool reaches_end = true;
};

/// `A..B:+STEP`, `A..B:xFACTOR`, or for a count `A..B`. The arithmetic is exact, and the time that it takes
/// does not grow with the number of values. Throws InputError with the cause; the caller adds the place.
ValueRange parse_range(const Parameter& parameter, std::string_view text);

double from_trillionths(u64 number);
Value value_in(const Parameter& parameter, const Progression& progression, u64 index);

}  // namespace stormsim
