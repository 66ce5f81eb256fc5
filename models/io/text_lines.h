#pragma once

// What the text files of topologies, flows and sizes have in common.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stormsim {

/// Without its byte order mark. Throws InputError for UTF-16 and for binary files.
std::string_view utf8_text(std::string_view text, std::string_view file_name);

/// Removes and returns the text before the next line end, which is LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

/// The first `most` words before any comment.
std::vector<std::string_view> fields_of(std::string_view line, std::string_view separators, std::size_t most);

/// Whether a comma or semicolon leaves a cell empty before the last filled one, so that `fields_of` would
/// move the later cells into the wrong columns.
bool has_empty_cell(std::string_view line);

/// Nothing unless it is a finite number of zero or more.
std::optional<double> plain_number(std::string_view field);
/// The same, but throws InputError, which starts with `place`.
double number_in(std::string_view field, const std::string& place);

}  // namespace stormsim
