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

    /// A model's first evaluation, in which it runs its initial blocks. Files that those read are found from
    /// the manifest's directory. Returns as PluginModel::eval does.
    bool start(PluginModel& model, u8* clock) const;

    const Manifest* manifest;
    RtlSettings settings;
    Plugin plugin;
    bool has_coverage;
    MakePluginModel* make_model = nullptr;
    /// An assertion that fails before the first reset. It may be an initial one that judges a parameter, or
    /// only a sign of the state that reset is to clear, so it is no failure.
    std::string early_assertion;
};

}  // namespace stormsim
