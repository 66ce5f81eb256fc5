#pragma once

// The values of a trace's lines. Each function throws InputError with the field and the cause; the reader
// adds the place.

#include <simdjson.h>

#include <span>
#include <string_view>
#include <vector>

#include "models/base/integers.h"

namespace stormsim::trace_json {

using Value = simdjson::dom::element;
using Object = simdjson::dom::object;
using Array = simdjson::dom::array;

[[noreturn]] void refuse(std::string_view field, std::string_view cause);
[[noreturn]] void refuse_unknown(std::string_view field, std::span<const char* const> known);

/// A JSON number, a flag, or hexadecimal text that starts with `0x`.
u64 number(std::string_view field, Value value, u64 most = ~u64{0});
bool flag(std::string_view field, Value value);
std::string_view text(std::string_view field, Value value);
Object object(std::string_view field, Value value);
Array array(std::string_view field, Value value);
/// The position of the value among `choices`.
u8 choice(std::string_view field, Value value, std::span<const char* const> choices);
/// Two hexadecimal digits a byte.
void bytes(std::string_view field, Value value, std::vector<u8>& into);
Value required(Object members, std::string_view field);

}  // namespace stormsim::trace_json
