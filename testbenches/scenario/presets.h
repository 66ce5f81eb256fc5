#pragma once

// The chips of vectors/presets/, built into the program.

#include <optional>
#include <string_view>

#include "models/io/input_file.h"

namespace stormsim {

inline constexpr std::string_view kPresetNames[] = {"everest", "25g", "100g"};

/// In any case. Its path only names it for messages.
std::optional<InputFile> find_preset(std::string_view name);

}  // namespace stormsim
