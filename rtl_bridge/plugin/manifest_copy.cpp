#include <nlohmann/json.hpp>

#include "models/io/file.h"
#include "rtl_bridge/plugin/manifest.h"
#include "rtl_bridge/plugin/recipe.h"

namespace stormsim {

std::filesystem::path write_manifest(const Manifest& manifest, const std::filesystem::path& folder) {
    namespace fs = std::filesystem;
    auto json =
        nlohmann::ordered_json::parse(manifest.file.contents, nullptr, true, /*ignore_comments=*/true);
    json["compiler_flags"] = manifest.compiler_flags;
    json["sources"] = nlohmann::json::array();
    std::set<fs::path> taken = {"manifest.json"};
    for (const RtlSource& source : manifest.sources) {
        fs::path name = fs::path(source.name).filename();
        if (!taken.insert(name).second) {
            name = std::to_string(json["sources"].size()) / name;
            fs::create_directories(folder / name.parent_path());
        }
        store_file(folder / name, source.text);
        json["sources"].push_back(manifest.is_bundled() ? name : fs::absolute(folder / name));
    }
    if (!manifest.is_bundled()) {  // Includes and flags still lead to the original's files
        json["directory"] = fs::absolute(manifest.directory);
        json["include_dirs"] = include_path(manifest);
    }
    store_file(folder / "manifest.json", json.dump(2) + '\n');
    return folder / "manifest.json";
}

}  // namespace stormsim
