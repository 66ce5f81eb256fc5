#pragma once

// Finds the plug-in for a recipe, and builds it if there is none.

#include "rtl_bridge/plugin/recipe.h"

namespace stormsim {

struct Plugin {
    std::filesystem::path library;
    std::string sha256;  ///< Of the design and all that it includes
};

/// Looks among the plug-ins that came with the program, and then in `cache`. Without one, that is
/// $STORMSIM_CACHE_DIR, or stormsim in the user's cache folder.
Plugin find_or_build(const Recipe& recipe, const std::optional<std::filesystem::path>& cache);

}  // namespace stormsim
