#pragma once

#include <filesystem>

#include "rtl_bridge/plugin/manifest.h"

namespace stormsim::testing {

/// A storm that never writes back the first row of a section.
const Manifest& storm_with_bug();

/// Writes the built-in ELF file with one instruction changed, so that Cstorm's `complete` no longer stores
/// the CQ's `producer`.
void write_microcode_with_bug(const std::filesystem::path& path);

/// Writes the built-in ELF file with its first instruction made illegal.
void write_microcode_that_traps(const std::filesystem::path& path);

}  // namespace stormsim::testing
