// A parameter's values to and from text.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "testbenches/scenario/parameters.h"

namespace stormsim {
namespace {

Value parse_number(const Parameter& parameter, std::string_view text) {
    Value value = parameter.kind == Parameter::Kind::Fraction
                      ? Value(parse_fraction(text))
                      : Value(parse_quantity(text, parameter.dimension));
    if (value < parameter.min || value > parameter.max) {
        std::string message = fmt::format("{} is out of range ({})", in_quotes(text), parameter.range());
        const bool bare = trimmed(text).find_first_not_of("0123456789.eE+-") == std::string_view::npos;
        if (bare &&
            (parameter.dimension == Dimension::DataRate || parameter.dimension == Dimension::ClockRate)) {
            message +=
                fmt::format("; without a unit it means {}, so write one, as in {}", parameter.format(value),
                            parameter.format(parameter.may_be_auto ? parameter.min : parameter.initial));
        }
        throw InputError(message);
    }
    if (parameter.power_of_two && !std::has_single_bit(std::get<u64>(value))) {
        throw InputError(fmt::format("{} is not a power of two ({})", in_quotes(text), parameter.range()));
    }
    return value;
}

}  // namespace

Value Parameter::parse(std::string_view text) const {
    const std::string word = lower_case(trimmed(text));
    if (kind == Kind::Path) {
        return word.empty() || word == "none" || word == "null" ? Value() : Value(std::string(trimmed(text)));
    }
    if (may_be_auto && (word == "auto" || word == "null")) {
        return {};
    }
    if (kind == Kind::Flag) {
        if (word != "true" && word != "false") {
            throw InputError(fmt::format("{} is neither true nor false", in_quotes(text)));
        }
        return word == "true";
    }
    if (kind == Kind::Choice) {
        const auto found = std::find(choices.begin(), choices.end(), word);
        if (found == choices.end()) {
            throw InputError(fmt::format("{} is not supported; this version has {}{}", in_quotes(text),
                                         choices.size() == 1 ? "only " : "", range()));
        }
        return static_cast<u64>(found - choices.begin());
    }
    return parse_number(*this, text);
}

std::string Parameter::format(const Value& value) const {
    if (std::holds_alternative<std::monostate>(value)) {
        return kind == Kind::Path ? "none" : "auto";
    }
    switch (kind) {
        case Kind::Quantity: return format_quantity(std::get<u64>(value), dimension);
        case Kind::Fraction: return fmt::format("{}", std::get<double>(value));
        case Kind::Flag: return std::get<bool>(value) ? "true" : "false";
        case Kind::Choice: return choices.at(std::get<u64>(value));
        case Kind::Path: break;
    }
    return std::get<std::string>(value);
}

std::string Parameter::unit() const {
    constexpr const char* kOfKind[] = {"", "fraction", "flag", "choice", "file"};
    constexpr const char* kOfDimension[] = {"count", "bytes", "cycles", "rate", "frequency", "time"};
    if (kind == Kind::Fraction && std::get<double>(max) > 1) {
        return "number";
    }
    return kind == Kind::Quantity ? kOfDimension[raw(dimension)] : kOfKind[raw(kind)];
}

std::string Parameter::range() const {
    switch (kind) {
        case Kind::Flag: return "true, false";
        case Kind::Choice: return fmt::format("{}", fmt::join(choices, ", "));
        case Kind::Path: return "a path, none";
        case Kind::Quantity:
        case Kind::Fraction: break;
    }
    return fmt::format("{} to {}{}{}", format(min), format(max), power_of_two ? " in powers of two" : "",
                       may_be_auto ? ", auto" : "");
}

}  // namespace stormsim
