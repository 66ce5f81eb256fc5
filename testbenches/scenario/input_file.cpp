#include "testbenches/scenario/input_file.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

#include "models/base/whole_file.h"

namespace stormsim {

InputFile InputFile::read(const std::filesystem::path& path, Bytes limit) {
    return {path, read_whole_file(path, limit)};
}

std::string sha256(std::string_view bytes) {
    std::array<u8, SHA256_DIGEST_LENGTH> digest{};
    SHA256(reinterpret_cast<const u8*>(bytes.data()), bytes.size(), digest.data());
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace stormsim
