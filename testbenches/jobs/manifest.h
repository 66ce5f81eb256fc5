#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/report/output_folder.h"

namespace stormsim {

/// The SHA-256 of the running program's file.
const std::string& program_build();

/// What a job folder holds. Two commands with equal manifests give the same results.
struct JobManifest {
    static constexpr const char* kFile = kJobManifestFile;

    std::string command;  ///< `sweep` or `regress`
    /// All that the results depend on, as texts under the names by which a refusal tells the user what
    /// differs.
    std::map<std::string, std::string> facts;
    /// The files and folders that the command makes, beside result.json and host.json.
    std::vector<std::string> outputs;
    std::string build = program_build();

    /// Empty if the folder has none. Throws InputError if it is damaged or of another version.
    static std::optional<JobManifest> read(const std::filesystem::path& folder);
    [[nodiscard]] std::string text() const;

    /// A line for each of the first few differences, as in `--seeds: was 3, now 5`; empty if there is none.
    [[nodiscard]] std::string differences_from(const JobManifest& earlier) const;
};

}  // namespace stormsim
