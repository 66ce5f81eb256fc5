#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/base/integers.h"

namespace stormsim {

struct Arguments {
    enum class Command : u8 { Run, Cosim, Calibrate, Params };

    Command command{};
    std::string scenario;
    std::string prefix;  ///< Of `params`
    std::vector<std::string> settings;
    std::optional<std::string> seed;
    std::optional<std::string> rtl;
    std::optional<std::string> microcode;
    std::optional<std::string> output;
    bool json = false;
    bool force = false;
    bool pcap = false;
    bool waves = false;
};

/// Nothing if it has answered --help or --version. Throws InputError.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

}  // namespace stormsim
