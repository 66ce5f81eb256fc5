#pragma once

// Keeps the model and the RTL from running with different settings.

#include <functional>

#include "rtl_bridge/plugin/manifest.h"
#include "tlm/config/chip_config.h"

namespace stormsim {

/// How a scenario writes the values of a key. By default they are plain numbers.
struct SettingSyntax {
    std::function<u64(const std::string& key, const std::string& text)> parse =
        [](const std::string& /*key*/, const std::string& text) { return std::stoull(text); };
    std::function<std::string(const std::string& key, u64 value)> format =
        [](const std::string& /*key*/, u64 value) { return std::to_string(value); };
};

/// What makes RTL agree with one chip.
struct RtlSettings {
    std::map<std::string, u64> parameters;  ///< By Verilog name
    std::map<std::string, u64> straps;      ///< By port
    std::map<std::string, u64> values;      ///< Of all the block's keys

    auto operator<=>(const RtlSettings&) const = default;
};

/// Throws InputError if the RTL cannot have the chip's value of one of its block's keys.
RtlSettings settings_for(const Manifest& manifest, const ChipConfig& chip, const SettingSyntax& syntax);

}  // namespace stormsim
