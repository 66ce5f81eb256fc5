#pragma once

#include <filesystem>
#include <system_error>

#include "models/base/input_error.h"

namespace stormsim {

/// For a file that is read more than once, which a pipe does not allow. Throws InputError.
inline void require_regular_file(const std::filesystem::path& path) {
    if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
        throw InputError(path.string() +
                         ": cannot read the file: " + (error ? error.message() : "it is not a regular file"));
    }
}

}  // namespace stormsim
