#include "models/io/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace stormsim {
namespace {

constexpr std::size_t kLongestShown = 80;

/// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<std::size_t> above = row;
    std::vector<std::size_t> two_above = row;
    for (std::size_t i = 1; i <= from.size(); ++i) {
        two_above.swap(above);
        above.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= to.size(); ++j) {
            row[j] =
                std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
                row[j] = std::min(row[j], two_above[j - 2] + 1);
            }
        }
    }
    return row.back();
}

std::string_view last_part(std::string_view key) { return key.substr(key.rfind('.') + 1); }

}  // namespace

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    return lower;
}

std::string_view trimmed(std::string_view text) {
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00a0", "\u202f"}) {
            text.remove_prefix(text.starts_with(space) ? space.size() : 0);
            text.remove_suffix(text.ends_with(space) ? space.size() : 0);
        }
    }
    return text;
}

std::vector<std::string_view> comma_list(std::string_view text) {
    std::vector<std::string_view> items;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(',', start), text.size());
        items.push_back(trimmed(text.substr(start, end - start)));
        start = end + 1;
    }
    return items;
}

std::string in_quotes(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : text.substr(0, kLongestShown)) {
        // A NUL would end the message, and a terminal would obey the others.
        const auto code = static_cast<unsigned char>(letter);
        quoted += code < ' ' ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
    }
    return quoted + (text.size() > kLongestShown ? "...\"" : "\"");
}

std::string nearest_key(std::string_view key, std::span<const std::string> known) {
    const std::string typed = lower_case(key.substr(0, kLongestShown));
    // The wrong group counts as a slip and a half.
    const auto score = [&](const std::string& candidate) {
        return std::min(2 * edit_distance(typed, candidate),
                        2 * edit_distance(last_part(typed), last_part(candidate)) + 3);
    };
    return *std::min_element(known.begin(), known.end(),
                             [&](const auto& left, const auto& right) { return score(left) < score(right); });
}

}  // namespace stormsim
