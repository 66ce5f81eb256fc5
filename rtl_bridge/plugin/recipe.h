#pragma once

// All that decides what a plug-in holds, apart from the files that its sources include.

#include "rtl_bridge/plugin/packages.h"
#include "rtl_bridge/plugin/settings.h"

namespace stormsim {

/// Both slow a design even while they record nothing, so each is a build of its own.
struct PluginVariant {
    bool waves = false;
    bool coverage = false;
};

struct Recipe {
    /// Throws InputError if a source holds a stale layout package.
    Recipe(const Manifest& described, const RtlSettings& settings, PluginVariant chosen);

    /// Of the RTL alone: the same for every size and variant.
    [[nodiscard]] std::string design_hash() const;
    [[nodiscard]] std::string hash() const;

    const Manifest& manifest;
    PluginVariant variant;
    std::vector<LayoutPackage> packages;  ///< Those that the sources do not bring
    std::vector<std::string> verilator_arguments;
    std::vector<std::string> compiler_arguments;
};

/// The packages that RTL for this manifest can import.
std::vector<LayoutPackage> packages_for(const Manifest& manifest);

/// Whether `source` declares the package. Throws InputError if it does, and the declaration is stale.
bool declares(const Manifest& manifest, const RtlSource& source, const LayoutPackage& package);

/// The manifest's include folders, and then those of its sources.
std::vector<std::string> include_path(const Manifest& manifest);

/// C or C++, for the design's DPI imports.
bool is_foreign_code(const RtlSource& source);

}  // namespace stormsim
