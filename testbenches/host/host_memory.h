#pragma once

#include <functional>
#include <span>

#include "models/base/ids.h"

namespace stormsim {

/// Memory as the bus sees it. An access is false if any of it is unmapped.
class HostMemory {
  public:
    virtual ~HostMemory() = default;
    [[nodiscard]] virtual bool read(HostAddress address, std::span<u8> bytes) const = 0;
    [[nodiscard]] virtual bool write(HostAddress address, std::span<const u8> bytes) = 0;

    // For direct access, which bypasses the two above.

    struct Loan {
        HostAddress first{};
        std::span<const u8> bytes;
    };
    using Recall = std::function<void(HostAddress first, u64 bytes)>;

    [[nodiscard]] virtual bool can_lend(HostAddress /*address*/, bool /*for_writing*/) const { return false; }
    /// The bytes around an address that it can lend. They are the borrower's until recalled.
    virtual Loan lend(HostAddress /*address*/) { return {}; }
    virtual void on_recall(const Recall& /*recall*/) {}
};

}  // namespace stormsim
