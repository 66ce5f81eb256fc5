#pragma once

// What an earlier command has left in an output folder.

#include <filesystem>
#include <string>
#include <vector>

namespace stormsim {

inline constexpr const char* kReportPage = "report.html";

/// The files in `folder` that the "outputs" of its JSON file `list` name, and `list` itself last, so that a
/// kill while they are removed leaves none unlisted.
std::vector<std::string> outputs_listed_in(const std::filesystem::path& folder, const std::string& list);

/// Whether `stormsim report` wrote it.
bool is_report_page(const std::filesystem::path& path);

/// Renames the page of an earlier result, which would pass for that of the next.
void set_aside_report_page(const std::filesystem::path& folder);

}  // namespace stormsim
