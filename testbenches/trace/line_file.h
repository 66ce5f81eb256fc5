#pragma once

// Text files of any length, read and written a line at a time, with or without zstd.

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "models/base/units.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace stormsim {

using StdioFile = std::unique_ptr<FILE, int (*)(FILE*)>;

class LineReader {
  public:
    /// This many readable bytes follow each line.
    static constexpr std::size_t kPadding = 64;

    /// Throws InputError, as `next` does for damaged data and for a line that is longer than `longest`.
    LineReader(const std::filesystem::path& path, Bytes longest);

    /// Without its line feed, and valid until the next call.
    std::optional<std::string_view> next();

    /// Of the latest line.
    [[nodiscard]] u64 number() const { return number_; }
    [[nodiscard]] bool was_terminated() const { return terminated_; }
    /// How much of the file has been read, from 0 to 1.
    [[nodiscard]] double fraction() const;

  private:
    /// False at the end of the file.
    bool fill();
    std::size_t read_file(char* into, std::size_t bytes);

    std::filesystem::path path_;
    Bytes longest_;
    StdioFile file_;
    u64 file_bytes_ = 0;
    u64 read_bytes_ = 0;
    std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> zstd_;
    std::vector<char> packed_;
    std::size_t packed_start_ = 0;
    std::size_t packed_end_ = 0;
    std::vector<char> text_;
    std::size_t start_ = 0;
    std::size_t end_ = 0;
    u64 number_ = 0;
    bool terminated_ = true;
};

/// Throws std::system_error when it cannot write.
class LineWriter {
  public:
    /// Compresses if the name ends in `.zst`.
    explicit LineWriter(const std::filesystem::path& path);
    /// Plain text to a descriptor, which stays open.
    explicit LineWriter(int descriptor);

    void write(std::string_view text);
    /// Makes all so far readable, should the file never be closed.
    void flush();
    void close();

  private:
    void compress(std::string_view text, int directive);
    void put(std::string_view bytes);
    [[noreturn]] void fail() const;

    std::string name_;
    StdioFile file_;
    std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> zstd_;
    std::vector<char> packed_;
};

}  // namespace stormsim
