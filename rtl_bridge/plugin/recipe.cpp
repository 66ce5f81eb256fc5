#include "rtl_bridge/plugin/recipe.h"

#include <fmt/core.h>

#include <algorithm>

#include "rtl_bridge/plugin/bundled.h"

namespace stormsim {
namespace {

/// With its length, so that two lists never give one text.
void add_part(std::string& text, std::string_view part) { text += fmt::format("{}:{}", part.size(), part); }

void add_parts(std::string& text, const std::vector<std::string>& parts) {
    add_part(text, std::to_string(parts.size()));
    std::ranges::for_each(parts, [&](const std::string& part) { add_part(text, part); });
}

}  // namespace

std::vector<LayoutPackage> packages_for(const Manifest& manifest) {
    std::vector<LayoutPackage> packages = {storm_package()};
    if (manifest.storms.empty()) {
        packages.push_back(block_package(*manifest.interface));
    }
    return packages;
}

bool declares(const Manifest& manifest, const RtlSource& source, const LayoutPackage& package) {
    if (source.text.find("package " + package.name + ';') == std::string::npos) {
        return false;
    }
    if (source.text.find("64'h" + package.hash) == std::string::npos) {
        manifest.refuse(
            fmt::format("{} holds a stale {}, whose LayoutHash is not {}. Take it out of the sources, since "
                        "the present one "
                        "is always supplied, or renew it with `stormsim rtl export`",
                        source.name, package.name, package.hash));
    }
    return true;
}

std::vector<std::string> include_path(const Manifest& manifest) {
    std::vector<std::string> folders = manifest.include_dirs;
    for (const RtlSource& source : manifest.sources) {
        const std::string folder = std::filesystem::path(source.name).parent_path();
        if (!folder.empty() && std::ranges::count(folders, folder) == 0) {
            folders.push_back(folder);
        }
    }
    return folders;
}

bool is_foreign_code(const RtlSource& source) {
    const std::filesystem::path extension = std::filesystem::path(source.name).extension();
    return extension == ".c" || extension == ".cc" || extension == ".cpp" || extension == ".cxx";
}

Recipe::Recipe(const Manifest& described, const RtlSettings& settings, PluginVariant chosen)
    : manifest(described),
      variant(chosen),
      packages(packages_for(described)),
      // Delays mean nothing to a design that is clocked from outside.
      verilator_arguments{"-O3",       "--assert",     "--no-timing", "--timescale-override",
                          "1ns/100ps", "--x-assign",   "unique",      "--x-initial",
                          "unique",    "--top-module", described.top},
      compiler_arguments{chosen.waves || chosen.coverage ? "-O1" : "-O2",
                         fmt::format("-DVM_TRACE={:d}", chosen.waves),
                         fmt::format("-DVM_TRACE_FST={:d}", chosen.waves),
                         fmt::format("-DVM_COVERAGE={:d}", chosen.coverage)} {
    std::erase_if(packages, [&](const LayoutPackage& package) {
        return std::ranges::any_of(
            manifest.sources, [&](const RtlSource& source) { return declares(manifest, source, package); });
    });
    std::vector<std::string>& arguments = verilator_arguments;
    if (variant.waves) {
        arguments.insert(arguments.end(), {"--trace-fst", "--trace-structs"});
    }
    if (variant.coverage) {
        arguments.insert(arguments.end(), {"--coverage-line", "--coverage-toggle"});
    }
    for (const std::string& define : manifest.defines) {
        arguments.push_back("-D" + define);
    }
    for (const std::string& folder : include_path(manifest)) {
        arguments.push_back("-I" + folder);
    }
    arguments.insert(arguments.end(), manifest.verilator_flags.begin(), manifest.verilator_flags.end());
    // Last, so that no flag can give the RTL another size than the model.
    for (const auto& [name, value] : settings.parameters) {
        arguments.push_back(fmt::format("-G{}={}", name, value));
    }
    compiler_arguments.insert(compiler_arguments.end(), manifest.compiler_flags.begin(),
                              manifest.compiler_flags.end());
}

std::string Recipe::design_hash() const {
    std::string text;
    add_part(text, manifest.top);
    add_parts(text, manifest.defines);
    add_parts(text, manifest.verilator_flags);
    for (const RtlSource& source : manifest.sources) {
        add_part(text, source.text);
    }
    for (const RtlSource& file : manifest.data) {
        add_part(text, file.text);
    }
    return sha256(text);
}

std::string Recipe::hash() const {
    std::string text = design_hash();
    add_parts(text, verilator_arguments);
    add_parts(text, compiler_arguments);
    for (const RtlSource& source : manifest.sources) {
        add_part(text, source.name);
    }
    for (const LayoutPackage& package : packages_for(manifest)) {
        add_part(text, package.hash);
    }
    add_part(text, bundled_text("plugin/abi.h"));
    add_part(text, bundled_text("plugin/glue.cpp.in"));
    return sha256(text);
}

}  // namespace stormsim
