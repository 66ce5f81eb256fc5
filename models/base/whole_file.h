#pragma once

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

#include "models/base/input_error.h"
#include "models/base/units.h"

namespace stormsim {

/// The bytes of a user's file. Throws InputError if it cannot be read or is larger than `limit`, which is
/// a whole number of MiB.
inline std::string read_whole_file(const std::filesystem::path& path, Bytes limit) {
    const auto check_size = [&](u64 size) {
        if (size > limit.count()) {
            throw InputError(path.string() + ": the file is larger than the limit of " +
                             std::to_string(limit.count() >> 20U) + "MiB");
        }
    };
    std::error_code unsized;  // As a pipe is
    const u64 size = std::filesystem::file_size(path, unsized);
    check_size(unsized ? 0 : size);
    std::ifstream file(path, std::ios::binary);
    std::string bytes;
    bytes.reserve(unsized ? 0 : size);
    std::array<char, 16384> chunk{};
    while (file) {
        file.read(chunk.data(), chunk.size());
        bytes.append(chunk.data(), file.gcount());
        check_size(bytes.size());
    }
    if (!file.eof()) {
        throw InputError(path.string() + ": cannot read the file: " + std::generic_category().message(errno));
    }
    return bytes;
}

}  // namespace stormsim
