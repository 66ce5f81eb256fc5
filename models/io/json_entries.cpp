#include "models/io/json_entries.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "models/base/input_error.h"
#include "models/io/text.h"

namespace stormsim {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kLongestKey = 200;
constexpr std::size_t kMostEntries = 10'000;

/// The parser's own words, less its error code and its echo of the input.
std::string cause_of(const Json::exception& error) {
    std::string cause = error.what();
    const std::size_t dash = cause.find(" - ");
    cause.erase(0, dash != std::string::npos ? dash + 3 : cause.find("] ") + 2);
    return cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 120));
}

/// Advice on slips that people often make, given the last character that the parser read.
std::string_view advice(char last, std::string_view cause) {
    if (cause.starts_with("unexpected '}'; expected string") ||
        cause.starts_with("unexpected ']'; expected '['")) {
        return " (JSON allows no comma after the last item)";
    }
    if (cause.starts_with("invalid literal")) {
        return last == '#' ? " (comments start with //)"
                           : " (keys, words and quantities with units go in straight double quotes)";
    }
    if (cause.starts_with("unexpected string literal")) {
        return " (is a comma or colon missing before it?)";
    }
    return "";
}

class EntryReader final : public Json::json_sax_t {
  public:
    explicit EntryReader(const InputFile& file) : file_(file), stream_(file.contents) {}

    std::vector<Entry> read() && {
        // The parser takes a NUL for the end of the text.
        if (file_.contents.find('\0') != std::string::npos) {
            refuse("this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
        }
        if (trimmed(file_.contents).empty()) {
            refuse("the file is empty; it must hold a JSON object, such as {}");
        }
        Json::sax_parse(stream_, this, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
        return std::move(entries_);
    }

    bool null() override { return add(Entry::Shape::Scalar, "null"); }
    bool boolean(bool value) override { return add(Entry::Shape::Scalar, value ? "true" : "false"); }
    bool number_integer(i64 value) override { return add(Entry::Shape::Scalar, std::to_string(value)); }
    bool number_unsigned(u64 value) override { return add(Entry::Shape::Scalar, std::to_string(value)); }
    bool number_float(double /*value*/, const std::string& text) override {
        return add(Entry::Shape::Scalar, text);
    }
    bool string(std::string& text) override {
        if (text.find('\0') != std::string::npos) {
            refuse("a string holds a NUL character");
        }
        return add(Entry::Shape::Scalar, text);
    }
    bool binary(Json::binary_t& /*bytes*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return open(Entry::Shape::Object); }
    bool start_array(std::size_t /*size*/) override { return open(Entry::Shape::Array); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool key(std::string& name) override {
        if (name.size() > kLongestKey) {
            refuse(fmt::format("a key is longer than {} characters", kLongestKey));
        }
        name_ = name;
        name_line_ = line();
        return true;
    }

    bool parse_error(std::size_t /*position*/, const std::string& token,
                     const Json::exception& error) override {
        const std::string cause = cause_of(error);
        refuse(fmt::format("invalid JSON: {}{}", cause, advice(token.empty() ? ' ' : token.back(), cause)));
    }

  private:
    struct Container {
        std::string prefix;
        bool is_array = false;
        u32 elements = 0;
    };

    /// The line of the last character that the parser read.
    u32 line() {
        const std::streamoff read = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
        const std::string& text = file_.contents;
        for (; counted_ + 1 < read; ++counted_) {
            if (text[counted_] == '\n' || (text[counted_] == '\r' && text[counted_ + 1] != '\n')) {
                ++line_;
            }
        }
        return line_;
    }

    [[noreturn]] void refuse(std::string_view cause) {
        throw InputError(fmt::format("{}:{}: {}", file_.path.string(), line(), cause));
    }

    bool add(Entry::Shape shape, std::string text) {
        if (open_.empty()) {
            refuse("the file must hold one JSON object, as in {\"seed\": 1}");
        }
        if (entries_.size() == kMostEntries) {
            refuse(fmt::format("the file has more than {} values", kMostEntries));
        }
        if (open_.back().is_array) {
            name_ = std::to_string(open_.back().elements++);
            name_line_ = line();
        }
        std::string path = open_.back().prefix + name_;
        std::string place = fmt::format("{}:{}", file_.path.string(), name_line_);
        if (const auto [first, is_new] = first_lines_.emplace(path, name_line_); !is_new) {
            throw InputError(fmt::format("{}: duplicate key {}, first given on line {}", place,
                                         in_quotes(path), first->second));
        }
        entries_.push_back({std::move(path), shape, std::move(text), std::move(place)});
        return true;
    }

    bool open(Entry::Shape shape) {
        if (open_.size() == kDeepestNesting) {
            refuse(fmt::format("nested deeper than {} levels", kDeepestNesting));
        }
        if (open_.empty() && shape == Entry::Shape::Object) {
            open_.emplace_back();
            return true;
        }
        add(shape, "");
        open_.push_back({.prefix = entries_.back().key + '.', .is_array = shape == Entry::Shape::Array});
        return true;
    }

    bool close() {
        open_.pop_back();
        return true;
    }

    const InputFile& file_;
    std::istringstream stream_;
    std::streamoff counted_ = 0;
    u32 line_ = 1;
    std::string name_;
    u32 name_line_ = 0;
    std::vector<Container> open_;
    std::map<std::string, u32> first_lines_;
    std::vector<Entry> entries_;
};

}  // namespace

std::vector<Entry> json_entries(const InputFile& file) { return EntryReader(file).read(); }

}  // namespace stormsim
