#pragma once

#include <filesystem>

#include "testbenches/exec/device_file.h"
#include "testbenches/exec/gate.h"

namespace stormsim {
class Testbed;
}

namespace stormsim::exec {

/// The socket that programs open device files by. Each file gets a thread of host software.
class Listener {
  public:
    /// Throws CommandError if there is no such device.
    using Open = std::function<std::unique_ptr<DeviceFile>(u32 device, const Client&)>;

    /// It serves only processes of our own user.
    Listener(const std::filesystem::path& path, Gate& gate, Testbed& testbed, Open open);

    /// Those that have not been released yet.
    [[nodiscard]] u32 files_open() const { return files_open_; }

  private:
    class Link;

    void accept_client();

    File socket_;
    Gate& gate_;
    Testbed& testbed_;
    Open open_;
    u32 files_open_ = 0;
};

}  // namespace stormsim::exec
