#include "models/io/text_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <system_error>

#include "models/base/input_error.h"

namespace stormsim {
namespace {

std::string_view before_comment(std::string_view line) {
    return line.substr(0, std::min(line.find('#'), line.find("//")));
}

}  // namespace

std::string_view utf8_text(std::string_view text, std::string_view file_name) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        throw InputError(fmt::format("{}: the file is UTF-16; save it as UTF-8", file_name));
    }
    if (text.find('\0') != std::string_view::npos) {
        throw InputError(
            fmt::format("{}: this is not UTF-8 text; if it is UTF-16, save it as UTF-8", file_name));
    }
    return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    return line;
}

std::vector<std::string_view> fields_of(std::string_view line, std::string_view separators,
                                        std::size_t most) {
    line = before_comment(line);
    std::vector<std::string_view> fields;
    for (std::size_t start = line.find_first_not_of(separators);
         start != std::string_view::npos && fields.size() < most;
         start = line.find_first_not_of(separators, start + fields.back().size())) {
        fields.push_back(line.substr(start, line.find_first_of(separators, start) - start));
    }
    return fields;
}

bool has_empty_cell(std::string_view line) {
    bool is_filled = false;
    bool passed_empty = false;
    for (const char letter : before_comment(line)) {
        if (letter == ',' || letter == ';') {
            passed_empty = passed_empty || !is_filled;
            is_filled = false;
        } else if (letter != ' ' && letter != '\t' && letter != '"') {
            if (passed_empty) {
                return true;
            }
            is_filled = true;
        }
    }
    return false;
}

std::optional<double> plain_number(std::string_view field) {
    double value = 0;
    const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
    const bool is_plain = error == std::errc{} && end == field.data() + field.size() && std::isfinite(value);
    return is_plain && value >= 0 ? std::optional(value) : std::nullopt;
}

double number_in(std::string_view field, const std::string& place) {
    if (const std::optional<double> value = plain_number(field)) {
        return *value;
    }
    std::string shown(field.substr(0, 40));
    std::ranges::replace_if(
        shown, [](char c) { return c < ' ' || c > '~'; }, '?');
    throw InputError(fmt::format("{}: \"{}\" is not a plain number of zero or more", place, shown));
}

}  // namespace stormsim
