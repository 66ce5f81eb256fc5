#pragma once

// JSON that stormsim wrote, and reads back whole. json_entries.h is for the files that people write.

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "models/base/units.h"

namespace stormsim {

inline constexpr u32 kDeepestDocument = 16;
inline constexpr Bytes kLargestResultFile = 512_MiB;

/// Throws InputError for what would mislead the parser or exhaust the stack: other encodings than UTF-8, and
/// deep nesting.
void check_json_text(std::string_view text, std::string_view file_name);

/// Throws InputError if the file cannot be read, is beyond a limit, or is not JSON.
nlohmann::ordered_json read_json_document(const std::filesystem::path& path, Bytes limit);

}  // namespace stormsim
