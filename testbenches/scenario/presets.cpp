#include "testbenches/scenario/presets.h"

#include <span>

#include "models/io/text.h"

namespace stormsim {

// From stormsim_embed.
std::span<const u8> preset_file_everest();
std::span<const u8> preset_file_25g();
std::span<const u8> preset_file_100g();

std::optional<InputFile> find_preset(std::string_view name) {
    const std::span<const u8> files[] = {preset_file_everest(), preset_file_25g(), preset_file_100g()};
    static_assert(std::size(files) == std::size(kPresetNames));
    for (std::size_t i = 0; i < std::size(files); ++i) {
        if (lower_case(name) == kPresetNames[i]) {
            return InputFile{"preset " + lower_case(name), {files[i].begin(), files[i].end()}};
        }
    }
    return std::nullopt;
}

}  // namespace stormsim
