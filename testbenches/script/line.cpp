#include "testbenches/script/line.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "models/base/input_error.h"
#include "models/io/text.h"

namespace stormsim::script {
namespace {

/// Takes the text up to the first white space.
std::string_view take_word(std::string_view& text) {
    const std::size_t end = std::min({text.find_first_of(" \t"), text.find("\u00a0"), text.find("\u202f")});
    const std::string_view word = text.substr(0, end);
    text = trimmed(text.substr(word.size()));
    return word;
}

/// People put spaces in `node = 1`, `8, 16` and `4 KiB`.
bool belong_together(std::string_view left, std::string_view right) {
    static const std::set<std::string_view> kUnits = {"b",  "kb", "mb", "gb", "kib",     "mib", "gib",
                                                      "ps", "ns", "us", "ms", "\u00b5s", "s"};
    const auto is_joint = [](char letter) { return letter == '=' || letter == ',' || letter == '+'; };
    return is_joint(left.back()) || is_joint(right.front()) ||
           (std::isdigit(static_cast<unsigned char>(left.back())) != 0 &&
            kUnits.contains(right.substr(0, right.find_first_of("+,"))));
}

}  // namespace

Line::Line(const InputFile& file, u32 number, std::string_view text) : file_(file), number_(number) {
    if (text.size() > kLongest) {
        refuse(fmt::format("the line is longer than {} characters", kLongest));
    }
    for (text = trimmed(text.substr(0, text.find('#'))); !text.empty();) {
        const std::string word = lower_case(take_word(text));
        if (words_.size() > 1 && belong_together(words_.back(), word)) {
            words_.back() += word;
        } else {
            words_.push_back(word);
            rest_ = words_.size() == 1 ? text : rest_;
        }
    }
}

std::string Line::place() const { return fmt::format("{}:{}", file_.path.string(), number_); }

void Line::refuse(std::string_view cause) const { throw InputError(fmt::format("{}: {}", place(), cause)); }

std::string Line::word(std::string_view what) {
    const auto found =
        std::ranges::find_if(words_, [](const std::string& word) { return word.find('=') == word.npos; });
    if (found == words_.end()) {
        refuse(fmt::format("{} is missing", what));
    }
    std::string word = std::move(*found);
    words_.erase(found);
    return word;
}

bool Line::flag(const std::string& name) {
    asked_.push_back(name);
    return std::erase(words_, name) > 0;
}

std::optional<std::string> Line::option(const std::string& name) {
    const std::string start = name + '=';
    asked_.push_back(start);
    std::optional<std::string> value;
    for (auto word = words_.begin(); word != words_.end();) {
        if (!word->starts_with(start)) {
            ++word;
            continue;
        }
        if (value) {
            refuse(fmt::format("{} is given twice", start));
        }
        value = word->substr(start.size());
        word = words_.erase(word);
    }
    return value;
}

u64 Line::count(const std::string& name, u64 otherwise, u64 min, u64 max) {
    const std::optional<std::string> text = option(name);
    const u64 value = text ? quantity(*text, Dimension::Count, 0, ~u64{0}) : otherwise;
    if (text && (value < min || value > max)) {
        refuse(fmt::format("{}={} is out of range; it goes from {} to {}", name, value, min, max));
    }
    return value;
}

void Line::finish() const {
    if (words_.empty()) {
        return;
    }
    const std::string& word = words_.front();
    if (asked_.empty()) {
        refuse(fmt::format("unexpected {}; the statement ends before it", in_quotes(word)));
    }
    const std::string name = word.substr(0, lesser(word.find('='), word.size() - 1) + 1);
    refuse(
        fmt::format("unknown option {}; the nearest is \"{}\"", in_quotes(name), nearest_key(name, asked_)));
}

u64 Line::quantity(std::string_view text, Dimension dimension, u64 min, u64 max) const {
    u64 value = 0;
    try {
        value = parse_quantity(text, dimension);
    } catch (const InputError& error) {
        refuse(error.what());
    }
    if (value < min || value > max) {
        refuse(fmt::format("{} is out of range; it goes from {} to {}", in_quotes(text),
                           format_quantity(min, dimension), format_quantity(max, dimension)));
    }
    return value;
}

i64 Line::offset(std::string_view text, u64 most) const {
    const bool negative = text.starts_with('-');
    text.remove_prefix(negative || text.starts_with('+') ? 1 : 0);
    const auto size = static_cast<i64>(quantity(text, Dimension::Size, 0, most));
    return negative ? -size : size;
}

std::size_t Line::choice(const std::string& text, std::span<const std::string> choices,
                         std::string_view what) const {
    const auto found = std::ranges::find(choices, text);
    if (found == choices.end()) {
        refuse(fmt::format("unknown {} {}; the nearest is \"{}\"", what, in_quotes(text),
                           nearest_key(text, choices)));
    }
    return found - choices.begin();
}

std::vector<std::string> items_of(std::string_view list, char separator) {
    std::vector<std::string> items;
    for (std::size_t start = 0; start <= list.size();) {
        const std::size_t end = lesser(list.find(separator, start), list.size());
        items.emplace_back(list.substr(start, end - start));
        start = end + 1;
    }
    return items;
}

}  // namespace stormsim::script
