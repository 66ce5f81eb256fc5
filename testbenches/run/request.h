#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/base/units.h"

namespace stormsim {

/// Where a command's results go. An empty text, as from an unset shell variable, is refused.
struct OutputRequest {
    std::optional<std::string> folder;
    bool force = false;
    bool json = false;
};

/// A file, and what the command line lays over it.
struct ScenarioRequest {
    std::string file;
    std::vector<std::string> settings;  ///< KEY=VALUE
    std::optional<std::string> seed;
};

/// `run` and `cosim`, as the user asked for them.
struct RunRequest {
    ScenarioRequest scenario;
    OutputRequest output;
    bool lock_step = false;
    std::optional<std::string> rtl;
    std::optional<std::string> microcode;
    bool pcap = false;
    bool waves = false;
    bool timeline = false;
    Duration timeline_start{};  ///< After the first post
    bool trace = false;
    std::optional<std::string> trace_channels;
};

}  // namespace stormsim
