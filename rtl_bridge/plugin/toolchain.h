#pragma once

// Runs Verilator and the C++ compiler.

#include "rtl_bridge/plugin/recipe.h"

namespace stormsim {

/// Builds the plug-in `library`. `runtime` is a folder for the objects of Verilator's own library, which all
/// plug-ins share. Returns the other files that Verilator or the compiler read, as the manifest's directory
/// sees them. Throws InputError if the design is at fault, and std::runtime_error if a tool is.
std::vector<std::string> build_plugin(const Recipe& recipe, const std::filesystem::path& runtime,
                                      const std::filesystem::path& library);

/// What `verilator --lint-only -Wall` has against the design; empty if nothing.
std::string lint(const Recipe& recipe);

}  // namespace stormsim
