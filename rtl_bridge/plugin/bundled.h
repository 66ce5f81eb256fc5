#pragma once

#include <span>
#include <string_view>

namespace stormsim {

struct BundledFile {
    std::string_view name;  ///< Below rtl_bridge/, as in `rtl/storm/storm.sv`
    std::string_view text;
};

/// The RTL and its manifests, the plug-ins' own source, and what links an image. Defined by the build.
std::span<const BundledFile> bundled_files();
std::string_view bundled_text(std::string_view name);

}  // namespace stormsim
