#include "models/io/output_file.h"

#include <fmt/core.h>

#include <cerrno>

#include "models/base/input_error.h"
#include "models/io/file.h"

namespace stormsim {

bool is_out_of_room(const std::error_code& error) {
    const int code = error.value();
    return code == ENOSPC || code == EDQUOT || code == EFBIG || code == EIO;
}

void refuse_output(const std::filesystem::path& path, std::string_view what, const std::error_code& error) {
    const std::string action = fmt::format("{}: cannot write {}", path.string(), what);
    if (is_out_of_room(error)) {
        throw std::system_error(error, action);
    }
    throw InputError(action + ": " + error.message());
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
    // Processes on several machines may be making the same file.
    const std::filesystem::path folder = make_unique_folder(path.string() + ".partial.");
    std::error_code failure;
    try {
        store_file(folder / "file", contents);
        std::filesystem::rename(folder / "file", path);
    } catch (const std::system_error& error) {
        failure = error.code();
    }
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    if (failure) {
        throw std::system_error(failure, "cannot write " + path.string());
    }
}

}  // namespace stormsim
