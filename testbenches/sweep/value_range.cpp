#include "testbenches/sweep/value_range.h"

#include <fmt/core.h>

#include "models/base/input_error.h"
#include "models/io/text.h"

namespace stormsim {
namespace {

__extension__ using Product = unsigned __int128;

constexpr u64 kOneInTrillionths = 1'000'000'000'000;

/// Exact, since the shortest text of a double is the decimal that it was read from.
u64 in_trillionths(double number) {
    try {
        return parse_quantity(fmt::format("{}s", number), Dimension::Time);
    } catch (const InputError&) {
        throw InputError(fmt::format(
            "{} is beyond a range, whose numbers have at most 7 digits before the point and 12 after it",
            number));
    }
}

u64 end_of_range(const Parameter& parameter, std::string_view text) {
    const Value value = parameter.parse(text);
    if (value == Value()) {
        throw InputError("auto cannot be the end of a range");
    }
    return parameter.kind == Parameter::Kind::Fraction ? in_trillionths(std::get<double>(value))
                                                       : std::get<u64>(value);
}

ValueRange by_steps(const Parameter& parameter, u64 first, u64 last, std::string_view text) {
    const u64 step = parameter.kind == Parameter::Kind::Fraction ? in_trillionths(parse_fraction(text))
                                                                 : parse_quantity(text, parameter.dimension);
    if (step == 0) {
        throw InputError("a step of 0 never reaches the end");
    }
    return {{{first, step, lesser((last - first) / step, ~u64{0} - 1) + 1}}, (last - first) % step == 0};
}

/// Short, since a whole number can be multiplied only so often before it is too large or not whole.
ValueRange by_factor(const Parameter& parameter, u64 first, u64 last, std::string_view text) {
    const u64 factor = in_trillionths(parse_fraction(text));
    if (first == 0 || factor <= kOneInTrillionths) {
        throw InputError(first == 0 ? "multiplying 0 never reaches the end; list it apart, as in 0,1..8:x2"
                                    : "a factor of 1 or less never reaches the end");
    }
    ValueRange range{{{first}}};
    for (Product next = 0;
         (next = Product{range.parts.back().first} * factor) <= Product{last} * kOneInTrillionths;) {
        if (next % kOneInTrillionths != 0) {
            throw InputError(
                fmt::format("{} times {} is not a value that the parameter can take; list the values",
                            parameter.format(value_in(parameter, range.parts.back(), 0)), trimmed(text)));
        }
        range.parts.push_back({static_cast<u64>(next / kOneInTrillionths)});
    }
    range.reaches_end = range.parts.back().first == last;
    return range;
}

}  // namespace

ValueRange parse_range(const Parameter& parameter, std::string_view text) {
    const std::size_t dots = text.find("..");
    const std::size_t colon = lesser(text.find(':', dots), text.size());
    const bool is_count =
        parameter.kind == Parameter::Kind::Quantity &&
        (parameter.dimension == Dimension::Count || parameter.dimension == Dimension::ClockCycles);
    const std::string_view step = colon < text.size() ? trimmed(text.substr(colon + 1))
                                  : is_count          ? "+1"
                                                      : "";
    if (text.find("...") != std::string_view::npos || step.find_first_of("+xX") != 0) {
        throw InputError(fmt::format("{} is not a range such as 1..9:+2 or 64..64KiB:x2", in_quotes(text)));
    }
    const u64 first = end_of_range(parameter, text.substr(0, dots));
    const u64 last = end_of_range(parameter, text.substr(dots + 2, colon - dots - 2));
    if (first > last) {
        throw InputError(fmt::format("the range {} is empty; write the smaller end first", in_quotes(text)));
    }
    ValueRange range = (step[0] == '+' ? by_steps : by_factor)(parameter, first, last, step.substr(1));
    if (parameter.power_of_two) {
        for (const Progression& part : range.parts) {
            for (u64 index = 0; index < part.count; ++index) {
                static_cast<void>(parameter.parse(parameter.format(value_in(parameter, part, index))));
            }
        }
    }
    return range;
}

// One division of exact numbers rounds as reading the decimal does.
double from_trillionths(u64 number) {
    return static_cast<double>(number) / static_cast<double>(kOneInTrillionths);
}

Value value_in(const Parameter& parameter, const Progression& progression, u64 index) {
    const u64 number = progression.first + index * progression.step;
    return parameter.kind == Parameter::Kind::Fraction ? Value(from_trillionths(number)) : Value(number);
}

}  // namespace stormsim
