#include "models/io/json_document.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "models/io/input_file.h"
#include "models/io/regular_file.h"
#include "models/io/text_lines.h"

namespace stormsim {
namespace {

/// Where the string or comment that starts at `at` ends; `at` itself if none starts there.
std::size_t end_of_text(std::string_view text, std::size_t at) {
    if (text[at] == '"') {
        for (++at; at < text.size() && text[at] != '"'; ++at) {
            at += text[at] == '\\' ? 1 : 0;
        }
    } else if (text[at] == '/' && text.substr(at, 2) == "/*") {
        at = lesser(text.find("*/", at + 2), text.size()) + 1;
    } else if (text[at] == '/') {
        at = lesser(text.find_first_of("\r\n", at), text.size());
    }
    return at;
}

}  // namespace

// The parser's own callback could count the levels, but takes quadratic time over a list of objects.
void check_json_text(std::string_view text, std::string_view file_name) {
    text = utf8_text(text, file_name);
    i64 depth = 0;
    for (std::size_t at = 0; at < text.size(); at = end_of_text(text, at) + 1) {
        const char letter = text[at];
        depth += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
        if (depth > kDeepestDocument) {
            throw InputError(fmt::format("{}: nested deeper than {} levels", file_name, kDeepestDocument));
        }
    }
}

nlohmann::ordered_json read_json_document(const std::filesystem::path& path, Bytes limit) {
    require_regular_file(path);
    const std::string text = InputFile::read(path, limit).contents;
    check_json_text(text, path.string());
    try {
        return nlohmann::ordered_json::parse(text, nullptr, /*allow_exceptions=*/true,
                                             /*ignore_comments=*/true);
    } catch (const nlohmann::json::exception& error) {
        const std::string_view cause = error.what();
        throw InputError(fmt::format("{}: the file is damaged: {:.200}", path.string(),
                                     cause.substr(cause.find("] ") + 2)));
    }
}

}  // namespace stormsim
