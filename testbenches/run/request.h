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

/// Where a first run found its mismatch, for a second that records the waves before it.
struct WaveTarget {
    std::string instance;
    Cycles mismatch_cycle;
    std::string file;
};

/// `run` and `cosim`, as the user asked for them.
struct RunRequest {
    ScenarioRequest scenario;
    OutputRequest output;
    bool lock_step = false;
    std::optional<std::string> rtl;
    std::optional<std::string> microcode;
    std::vector<std::string> rtl_manifests;
    std::optional<std::string> cache_dir;
    bool coverage = false;
    bool coverage_points = false;  ///< In the result, for the regression that started this run
    bool pcap = false;
    bool waves = false;
    std::optional<Cycles> waves_window;
    std::optional<WaveTarget> wave_target;
    bool timeline = false;
    Duration timeline_start{};  ///< After the first post
    bool trace = false;
    std::optional<std::string> trace_channels;

    [[nodiscard]] bool uses_rtl() const { return lock_step || rtl || !rtl_manifests.empty(); }
};

}  // namespace stormsim
