#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "models/base/units.h"

namespace stormsim {

struct InputFile {
    std::filesystem::path path;
    std::string contents;
    std::string streamed_hash{};  ///< In place of the contents

    /// Throws InputError if the file cannot be read or is larger than `limit`.
    static InputFile read(const std::filesystem::path& path, Bytes limit);
    /// For a file of any size, which is hashed and not kept.
    static InputFile hash_only(const std::filesystem::path& path);

    [[nodiscard]] std::string hash() const;
};

/// As sha256sum prints it.
std::string sha256(std::string_view bytes);

}  // namespace stormsim
