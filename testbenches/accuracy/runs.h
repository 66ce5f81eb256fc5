#pragma once

// Runs of the program, as the files in vectors/accuracy/ describe them.

#include <filesystem>
#include <string>
#include <vector>

#include "testbenches/report/json_text.h"

namespace stormsim::accuracy {

using Words = std::vector<std::string>;

Words words_of(const std::string& text);

std::filesystem::path data_path(const std::string& name);
Json read_data(const std::string& name);

/// The result of each run, whatever its status. A run is a line of words: KEY=VALUE settings, options, and
/// first a file of vectors/scenarios/ unless it starts from {}. Throws if one is refused or gives no result.
std::vector<Json> run_all(const std::vector<std::string>& runs, const std::filesystem::path& directory);

}  // namespace stormsim::accuracy
