#include "models/io/input_file.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>
#include <memory>

#include "models/base/whole_file.h"

namespace stormsim {

InputFile InputFile::read(const std::filesystem::path& path, Bytes limit) {
    return {path, read_whole_file(path, limit)};
}

InputFile InputFile::hash_only(const std::filesystem::path& path) {
    const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    EVP_DigestInit(context.get(), EVP_sha256());
    std::ifstream file(path, std::ios::binary);
    for (std::array<char, 1U << 16U> chunk{}; file.read(chunk.data(), chunk.size()).gcount() > 0;) {
        EVP_DigestUpdate(context.get(), chunk.data(), file.gcount());
    }
    if (!file.eof()) {
        throw InputError(path.string() + ": cannot read the file");
    }
    std::array<u8, SHA256_DIGEST_LENGTH> digest{};
    EVP_DigestFinal(context.get(), digest.data(), nullptr);
    return {.path = path, .streamed_hash = fmt::format("{:02x}", fmt::join(digest, ""))};
}

std::string InputFile::hash() const { return streamed_hash.empty() ? sha256(contents) : streamed_hash; }

std::string sha256(std::string_view bytes) {
    std::array<u8, SHA256_DIGEST_LENGTH> digest{};
    SHA256(reinterpret_cast<const u8*>(bytes.data()), bytes.size(), digest.data());
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace stormsim
