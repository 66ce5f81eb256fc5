#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stormsim {

std::string lower_case(std::string_view text);

/// Without the white space at its ends, no-break spaces included.
std::string_view trimmed(std::string_view text);

/// The items of a list such as `a, b`, trimmed. An empty text is one empty item.
std::vector<std::string_view> comma_list(std::string_view text);

/// In quotes for a message, cut short if it is long.
std::string in_quotes(std::string_view text);

/// The dotted key that is most like `key`, which may be misspelt or lie in the wrong group.
std::string nearest_key(std::string_view key, std::span<const std::string> known);

}  // namespace stormsim
