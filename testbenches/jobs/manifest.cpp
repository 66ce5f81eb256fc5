#include "testbenches/jobs/manifest.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "models/io/file.h"
#include "models/io/input_file.h"
#include "models/io/json_document.h"
#include "models/io/text.h"
#include "testbenches/jobs/executor.h"
#include "testbenches/report/json_text.h"

namespace stormsim {
namespace {

/// Of the manifest, the journal and the records in it.
constexpr u32 kFolderVersion = 1;
constexpr Bytes kLargestManifest = 64_MiB;
constexpr std::size_t kDifferencesShown = 8;

using Facts = std::map<std::string, std::string>;

std::string fact_or_none(const Facts& facts, const std::string& name) {
    return facts.contains(name) ? in_quotes(facts.at(name)) : "none";
}

}  // namespace

const std::string& program_build() {
    static const std::string kBuild = sha256(File(kThisProgram, O_RDONLY).contents());
    return kBuild;
}

std::optional<JobManifest> JobManifest::read(const std::filesystem::path& folder) {
    const std::filesystem::path path = folder / kFile;
    if (std::error_code absent; !std::filesystem::exists(path, absent)) {
        return std::nullopt;
    }
    try {
        const Json json = read_json_document(path, kLargestManifest);
        if (const u64 version = json.at("version"); version != kFolderVersion) {
            throw InputError(fmt::format("{}: version {} is not supported; this program reads version {}",
                                         path.string(), version, kFolderVersion));
        }
        return JobManifest{json.at("command"), json.at("facts"), json.at("outputs"), json.at("build")};
    } catch (const Json::exception& error) {
        throw InputError(fmt::format("{}: the file is damaged: {}", path.string(), error.what()));
    }
}

std::string JobManifest::text() const {
    return json_text({{"version", kFolderVersion},
                      {"stormsim_version", program_version()},
                      {"command", command},
                      {"build", build},
                      {"facts", facts},
                      {"outputs", outputs}});
}

std::string JobManifest::differences_from(const JobManifest& earlier) const {
    if (command != earlier.command) {
        return fmt::format("\n  the command: was {}, now {}", earlier.command, command);
    }
    // Compared as stored, which is without the bytes that are not UTF-8.
    const Facts now = Json::parse(text()).at("facts");
    Facts all = now;
    all.insert(earlier.facts.begin(), earlier.facts.end());
    std::string lines = build == earlier.build ? "" : "\n  it was made by another build of stormsim";
    std::size_t count = 0;
    for (const auto& [name, value] : all) {
        const bool same =
            now.contains(name) && earlier.facts.contains(name) && earlier.facts.at(name) == value;
        if (!same && ++count <= kDifferencesShown) {
            lines += fmt::format("\n  {}: was {}, now {}", name, fact_or_none(earlier.facts, name),
                                 fact_or_none(now, name));
        }
    }
    return count > kDifferencesShown ? lines + fmt::format("\n  and {} more", count - kDifferencesShown)
                                     : lines;
}

}  // namespace stormsim
