#pragma once

#include <span>

#include "models/base/ids.h"

namespace stormsim {

/// Memory as the bus sees it. An access is false if any of it is unmapped.
class HostMemory {
  public:
    virtual ~HostMemory() = default;
    [[nodiscard]] virtual bool read(HostAddress address, std::span<u8> bytes) const = 0;
    [[nodiscard]] virtual bool write(HostAddress address, std::span<const u8> bytes) = 0;
};

}  // namespace stormsim
