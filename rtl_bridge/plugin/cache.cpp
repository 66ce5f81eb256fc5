#include "rtl_bridge/plugin/cache.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "models/base/input_error.h"
#include "models/io/process.h"
#include "models/io/scratch_folder.h"
#include "rtl_bridge/plugin/cache_file.h"
#include "rtl_bridge/plugin/surroundings.h"
#include "rtl_bridge/plugin/toolchain.h"

namespace stormsim {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    return value == nullptr ? "" : value;
}

fs::path default_cache() {
    for (const auto& [name, below] :
         {std::pair("STORMSIM_CACHE_DIR", ""), {"XDG_CACHE_HOME", "stormsim"}, {"HOME", ".cache/stormsim"}}) {
        if (!variable(name).empty()) {
            return fs::path(variable(name)) / below;
        }
    }
    throw InputError("this RTL must be built, and HOME is not set; name a folder for it with --cache-dir");
}

/// Tells one installation from another without starting it, which would take as long as a short run.
std::optional<std::string> verilator_in_path() {
    std::istringstream folders(variable("PATH"));
    for (std::string folder; std::getline(folders, folder, ':');) {
        if (struct stat file{}; stat((fs::path(folder) / "verilator").c_str(), &file) == 0) {
            return fmt::format("verilator-{:.8}",
                               sha256(fmt::format("{} {} {} {}", folder, file.st_size, file.st_mtime,
                                                  variable("VERILATOR_ROOT"))));
        }
    }
    return std::nullopt;
}

/// Only a build shows which files a design includes. So an entry lists them, and a library's name has the
/// hash of what they held.
class CacheEntry {
  public:
    CacheEntry(const Recipe& recipe, const fs::path& folder)
        : recipe_(recipe), stem_(folder / fmt::format("{}-{:.24}", recipe.manifest.name, recipe.hash())) {}

    [[nodiscard]] std::optional<Plugin> find() const {
        std::vector<std::string> included;
        std::ifstream list(list_path());
        for (std::string name; std::getline(list, name);) {
            if (!fs::is_regular_file(recipe_.manifest.directory / name)) {
                return std::nullopt;
            }
            included.push_back(name);
        }
        const Plugin plugin = plugin_with(included);
        std::error_code unreadable;
        return fs::exists(plugin.library, unreadable) ? std::optional(plugin) : std::nullopt;
    }

    [[nodiscard]] Plugin build() const {
        const MakerLock lock = claim();
        if (std::optional<Plugin> built_meanwhile = find()) {
            return *built_meanwhile;
        }
        fmt::print(stderr, "stormsim: building RTL for {} in {}\n", recipe_.manifest.name,
                   stem_.parent_path().string());
        const ScratchFolder scratch;
        const auto start = fs::last_write_time(scratch.write("start", ""));
        const std::vector<std::string> included =
            build_plugin(recipe_, stem_.parent_path(), scratch / "plugin.so");
        Plugin plugin = plugin_with(included);
        check_unchanged(included, start, fs::last_write_time(scratch.write("end", "")));
        publish(scratch / "plugin.so", plugin.library);
        if (!included.empty()) {
            replace_file(list_path(), fmt::format("{}\n", fmt::join(included, "\n")));
        }
        return plugin;
    }

  private:
    [[nodiscard]] fs::path list_path() const { return stem_.string() + ".includes"; }

    [[nodiscard]] MakerLock claim() const {
        try {
            fs::create_directories(stem_.parent_path());
            return MakerLock(stem_);
        } catch (const std::system_error& error) {
            if (is_out_of_room(error.code())) {
                throw;
            }
            throw InputError(fmt::format("{}: cannot keep RTL builds here: {}; choose another --cache-dir",
                                         stem_.parent_path().parent_path().string(), error.code().message()));
        }
    }

    [[nodiscard]] Plugin plugin_with(const std::vector<std::string>& included) const {
        if (included.empty()) {
            return {stem_.string() + ".so", recipe_.design_hash()};
        }
        const Manifest& manifest = recipe_.manifest;
        std::string contents = recipe_.design_hash();
        std::vector<RtlSource> files;
        for (const std::string& name : included) {
            const RtlSource& file = files.emplace_back(RtlSource{
                name, InputFile::read(manifest.directory / name, Manifest::kLargestSource).contents});
            for (const LayoutPackage& package : recipe_.packages) {
                declares(manifest, file, package);
            }
            contents += sha256(file.text);
        }
        const std::string all =
            fmt::format("{}{}\n{}", contents, fmt::join(included, "\n"), surroundings(manifest, files));
        return {fmt::format("{}-{:.16}.so", stem_.string(), sha256(all)), sha256(contents)};
    }

    /// An edit during the build would file one design under another's hash.
    void check_unchanged(const std::vector<std::string>& included, fs::file_time_type start,
                         fs::file_time_type end) const {
        const Manifest& manifest = recipe_.manifest;
        const auto refuse_if = [&](bool changed, const std::string& name) {
            if (changed) {
                throw std::runtime_error(name + " changed while it was being built; try again");
            }
        };
        for (const RtlSource& source : manifest.sources) {
            refuse_if(
                !manifest.is_bundled() &&
                    InputFile::read(manifest.directory / source.name, Manifest::kLargestSource).contents !=
                        source.text,
                source.name);
        }
        for (const std::string& name : included) {
            const auto written = fs::last_write_time(manifest.directory / name);
            refuse_if(written > start && written <= end, name);
        }
    }

    const Recipe& recipe_;
    fs::path stem_;
};

}  // namespace

Plugin find_or_build(const Recipe& recipe, const std::optional<fs::path>& cache) {
    const fs::path shipped = fs::read_symlink(kThisProgram).parent_path().parent_path() / "lib/stormsim";
    if (std::optional<Plugin> plugin = CacheEntry(recipe, shipped).find()) {
        return *plugin;
    }
    const fs::path root = fs::absolute(cache ? *cache : default_cache());
    const std::optional<std::string> verilator = verilator_in_path();
    if (verilator) {
        const CacheEntry entry(recipe, root / *verilator);
        const std::optional<Plugin> found = entry.find();
        return found ? *found : entry.build();
    }
    // A compute node needs no tools to use what another machine has built.
    std::error_code absent;
    for (const fs::directory_entry& folder : fs::directory_iterator(root, absent)) {
        if (std::optional<Plugin> plugin = CacheEntry(recipe, folder).find()) {
            return *plugin;
        }
    }
    throw std::runtime_error(
        fmt::format("the RTL for {} is not in {}, and verilator is not in PATH to build it",
                    recipe.manifest.name, root.string()));
}

}  // namespace stormsim
