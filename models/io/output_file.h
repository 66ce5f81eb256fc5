#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>

namespace stormsim {

/// A full disk, a quota, the limit on a file's size, or a fault of the disk.
bool is_out_of_room(const std::error_code& error);

/// Throws std::system_error if the disk is at fault, and InputError if the user's choice of `path` is.
[[noreturn]] void refuse_output(const std::filesystem::path& path, std::string_view what,
                                const std::error_code& error);

/// Makes or replaces a file, which nobody ever sees in part. Throws std::system_error.
void replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace stormsim
