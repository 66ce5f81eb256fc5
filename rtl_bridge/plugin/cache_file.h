#pragma once

// Files of a cache that many processes, on many machines, may use at once.

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "models/io/file.h"
#include "models/io/interruption.h"
#include "models/io/output_file.h"

namespace stormsim {

/// Waits until no other process is making `path`. It only saves work; `publish` keeps the cache whole.
class MakerLock {
  public:
    explicit MakerLock(const std::filesystem::path& path) : file_(path.string() + ".lock", O_RDWR | O_CREAT) {
        while (!file_.try_lock()) {
            wait_for(std::chrono::milliseconds(50));
        }
    }

  private:
    File file_;
};

/// Copies a file so that `to` is never seen in part.
inline void publish(const std::filesystem::path& from, const std::filesystem::path& to) {
    replace_file(to, File(from, O_RDONLY).contents());
}

}  // namespace stormsim
