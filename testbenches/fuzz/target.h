#pragma once

// What the fuzz targets share. Each has a namespace, with the two functions that entry.cpp declares.

#include <algorithm>
#include <cstring>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/input_error.h"
#include "testbenches/fuzz/entry.h"

namespace stormsim::fuzz {

/// Where a run starts from.
struct Seeds {
    std::vector<std::string> inputs;
    std::vector<std::string> words;  ///< The dictionary

    void add(Input input) { inputs.emplace_back(input.begin(), input.end()); }
    /// Each file in a folder of vectors/ whose name has this ending.
    void add_vectors(const std::string& folder, std::string_view ending);
    /// Those that the text files of sizes and flows have in common.
    void add_text_words();
};

/// In the order of their names.
std::vector<std::string> vector_files(const std::string& folder, std::string_view ending);

/// A path in a folder that is this process's own.
std::string scratch_path(const std::string& name);
/// Writes the file at `scratch_path(name)`, which it returns.
std::string scratch_file(const std::string& name, std::string_view contents);

[[noreturn]] void report_broken(std::string_view property, std::source_location place);

inline void require(bool holds, const char* property,
                    std::source_location place = std::source_location::current()) {
    if (!holds) {
        report_broken(property, place);
    }
}

/// A refusal starts with the file's name.
void require_place(const InputError& error, std::string_view file);

/// The same lines as an editor on Windows may save them: a byte-order mark, CRLF and no last line end.
std::string saved_on_windows(std::string_view text);

inline std::string_view text_of(Input input) {
    return {reinterpret_cast<const char*>(input.data()), input.size()};
}

/// For records without padding.
template <class Record>
bool same_bytes(const Record& left, const Record& right) {
    return std::memcmp(&left, &right, sizeof left) == 0;
}

/// Takes values from the front of an input. Past its end they are zero.
class Draw {
  public:
    explicit Draw(Input input) : rest_(input) {}

    void fill(void* into, std::size_t bytes) {
        const std::size_t held = std::min(bytes, rest_.size());
        std::fill_n(std::copy_n(rest_.begin(), held, static_cast<u8*>(into)), bytes - held, 0);
        rest_ = rest_.subspan(held);
    }

    /// Any bytes must make a valid `Value`.
    template <class Value>
    Value take() {
        Value value;
        fill(&value, sizeof value);
        return value;
    }

    [[nodiscard]] Input rest() const { return rest_; }

  private:
    Input rest_;
};

/// Appends what `Draw::take` reads back.
template <class Value>
void put(std::vector<u8>& input, const Value& value) {
    const auto* const bytes = reinterpret_cast<const u8*>(&value);
    input.insert(input.end(), bytes, bytes + sizeof value);
}

}  // namespace stormsim::fuzz
