#include "testbenches/trace/json_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "testbenches/trace/record.h"

namespace stormsim::trace_json {
namespace {

constexpr u8 kNoDigit = 0xff;
constexpr auto kDigitValues = [] {
    std::array<u8, 256> values{};
    values.fill(kNoDigit);
    for (u8 digit = 0; digit < 16; ++digit) {
        values["0123456789abcdef"[digit]] = values["0123456789ABCDEF"[digit]] = digit;
    }
    return values;
}();

template <class Wanted>
Wanted as(std::string_view field, Value value, const char* what) {
    Wanted result;
    if (value.get(result) != simdjson::SUCCESS) {
        refuse(field, fmt::format("must be {}", what));
    }
    return result;
}

std::string nearest(std::string_view word, std::span<const char* const> known) {
    return nearest_key(word, std::vector<std::string>(known.begin(), known.end()));
}

}  // namespace

void refuse(std::string_view field, std::string_view cause) {
    throw InputError(fmt::format("{}: {}", field, cause));
}

void refuse_unknown(std::string_view field, std::span<const char* const> known) {
    throw InputError(
        fmt::format("unknown key {}; the nearest is \"{}\"", in_quotes(field), nearest(field, known)));
}

u64 number(std::string_view field, Value value, u64 most) {
    u64 result = 0;
    bool valid = value.get(result) == simdjson::SUCCESS;
    if (bool set = false; value.get(set) == simdjson::SUCCESS) {
        result = set ? 1 : 0;
        valid = true;
    } else if (std::string_view digits; value.get(digits) == simdjson::SUCCESS &&
                                        (digits.starts_with("0x") || digits.starts_with("0X"))) {
        const auto [end, error] = std::from_chars(digits.begin() + 2, digits.end(), result, 16);
        valid = error == std::errc{} && end == digits.end();
    }
    if (!valid) {
        refuse(field, R"(must be a whole number of at most 64 bits, such as 26 or "0x1a")");
    }
    if (result > most) {
        refuse(field, fmt::format("{} is above the limit of {}", result, most));
    }
    return result;
}

bool flag(std::string_view field, Value value) { return as<bool>(field, value, "true or false"); }
std::string_view text(std::string_view field, Value value) {
    return as<std::string_view>(field, value, "text");
}
Object object(std::string_view field, Value value) { return as<Object>(field, value, "an object"); }
Array array(std::string_view field, Value value) { return as<Array>(field, value, "a list"); }

u8 choice(std::string_view field, Value value, std::span<const char* const> choices) {
    const std::string_view word = text(field, value);
    const auto found = std::ranges::find(choices, word);
    if (found == choices.end()) {
        refuse(field,
               fmt::format("{} is unknown; the nearest is \"{}\"", in_quotes(word), nearest(word, choices)));
    }
    return static_cast<u8>(found - choices.begin());
}

void bytes(std::string_view field, Value value, std::vector<u8>& into) {
    const std::string_view digits = text(field, value);
    if (digits.size() > 2 * kMostRecordData.count()) {
        refuse(field, fmt::format("is longer than the limit of {} bytes", kMostRecordData.count()));
    }
    into.resize(digits.size() / 2);
    u32 seen = 0;
    for (const char* digit = digits.data(); u8 & byte : into) {
        const u8 high = kDigitValues[static_cast<u8>(*digit++)];
        const u8 low = kDigitValues[static_cast<u8>(*digit++)];
        seen |= u32{high} | low;
        byte = static_cast<u8>((high << 4U) | low);
    }
    if (seen == kNoDigit || digits.size() % 2 != 0) {
        refuse(field, "must be two hexadecimal digits for each byte, with no 0x before them");
    }
}

Value required(Object members, std::string_view field) {
    Value value;
    if (members[field].get(value) != simdjson::SUCCESS) {
        refuse(field, "is missing");
    }
    return value;
}

}  // namespace stormsim::trace_json
