#include "testbenches/scenario/input_file.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "models/base/input_error.h"
#include "testbenches/scenario/quantity.h"

namespace stormsim {

InputFile InputFile::read(const std::filesystem::path& path, Bytes limit) {
    InputFile input{.path = path};
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
    std::array<char, 16384> block{};
    while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
        input.contents.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
        if (input.contents.size() > limit.count()) {
            throw InputError(fmt::format("{}: the file is larger than the limit of {}", path.string(),
                                         format_quantity(limit.count(), Dimension::Size)));
        }
    }
    if (!file || std::ferror(file.get()) != 0) {
        const std::string cause = std::generic_category().message(errno);
        throw InputError(fmt::format("{}: cannot read the file: {}", path.string(), cause));
    }
    return input;
}

std::string sha256(std::string_view bytes) {
    std::array<u8, SHA256_DIGEST_LENGTH> digest{};
    SHA256(reinterpret_cast<const u8*>(bytes.data()), bytes.size(), digest.data());
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace stormsim
