#pragma once

#include <array>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "models/base/integers.h"

namespace stormsim::testing {

struct WaveSpan {
    u64 first_cycle;
    u64 last_cycle;
};

/// An FST file starts with a block of type 0, whose length, start time and end time are 64-bit big-endian.
inline WaveSpan read_wave_span(const std::filesystem::path& path) {
    std::ifstream file(path, std::ios::binary);
    std::array<u64, 3> words{};
    if (file.get() != 0 || !file.read(reinterpret_cast<char*>(words.data()), sizeof words)) {
        throw std::runtime_error(path.string() + " is not an FST file");
    }
    constexpr u64 kStepsPerCycle = 10;
    return {__builtin_bswap64(words[1]) / kStepsPerCycle, __builtin_bswap64(words[2]) / kStepsPerCycle};
}

}  // namespace stormsim::testing
