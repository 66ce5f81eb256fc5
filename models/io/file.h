#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "models/base/integers.h"

namespace stormsim {

/// An open descriptor that no child program inherits. Whatever fails throws std::system_error.
class File {
  public:
    /// `flags` are those of open(2).
    File(const std::filesystem::path& path, int flags);
    /// Takes over what a system call returned.
    File(int descriptor, std::string name);
    ~File();
    File(const File&) = delete;
    File& operator=(const File&) = delete;

    [[nodiscard]] int descriptor() const { return descriptor_; }
    [[nodiscard]] u64 size() const;
    /// Fewer than `length` bytes only at the file's end.
    [[nodiscard]] std::string read(u64 offset, u64 length) const;
    [[nodiscard]] std::string contents() const { return read(0, size()); }
    void write(std::string_view bytes) const;
    /// Adds all of `bytes` to a file opened with O_APPEND or, as on a full disk, nothing.
    void append(std::string_view bytes) const;
    void truncate(u64 size) const;
    void sync() const;
    /// False if another process holds the lock.
    [[nodiscard]] bool try_lock() const;

  private:
    [[noreturn]] void fail(const char* action) const;

    std::string name_;
    int descriptor_;
};

/// Makes or replaces a file. When it returns, other machines can read the contents.
void store_file(const std::filesystem::path& path, std::string_view contents);

/// A new folder, whose name is `prefix` and random letters.
std::filesystem::path make_unique_folder(const std::filesystem::path& prefix);

}  // namespace stormsim
