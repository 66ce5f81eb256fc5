#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "testbenches/report/outcome.h"

namespace stormsim {

inline constexpr u32 kResultVersion = 1;

using Json = nlohmann::ordered_json;

/// The keys that every result starts with.
Json result_header(Verdict verdict);

/// Indented, with a final newline. Bytes that are not UTF-8, as a file's name may hold, are replaced.
std::string json_text(const Json& json);

/// The result of a command that the tool or its environment could not finish.
std::string error_json(const std::string& message);

}  // namespace stormsim
