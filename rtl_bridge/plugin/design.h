#pragma once

#include <memory>

#include "rtl_bridge/plugin/abi.h"
#include "rtl_bridge/plugin/cache.h"

namespace stormsim {

struct DesignOptions {
    std::optional<std::filesystem::path> cache;
    PluginVariant variant;
    SettingSyntax syntax;
};

/// RTL that is built, loaded, set up for one chip, and known to have the right ports.
struct Design {
    /// Throws InputError, or std::runtime_error if a tool fails. `described` must outlive it.
    Design(const Manifest& described, RtlSettings chosen, const DesignOptions& options);

    const Manifest* manifest;
    RtlSettings settings;
    Plugin plugin;
    bool has_coverage;
    MakePluginModel* make_model = nullptr;
};

}  // namespace stormsim
