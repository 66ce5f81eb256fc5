#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "tlm/storm/cost_table.h"

namespace stormsim {

/// The contents of a storm's image memory.
struct MicrocodeImage {
    static constexpr Bytes kMostFileSize = 16_MiB;

    std::vector<u32> words;

    static MicrocodeImage built_in();
    /// Both throw InputError. `source` names the file in the error's message.
    static MicrocodeImage load(const std::filesystem::path& path);
    static MicrocodeImage from_elf(std::span<const u8> file, const std::string& source);

    /// CRC-64 of the words, so symbols and debugging information do not change it.
    [[nodiscard]] ImageHash hash() const;
};

/// The ELF file of the built-in image. Defined by the build.
std::span<const u8> built_in_microcode_file();
/// The same microcode, for a core without Zba and Zbb.
std::span<const u8> rv32im_microcode_file();

}  // namespace stormsim
