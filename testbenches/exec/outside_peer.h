#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "models/base/integers.h"

namespace stormsim::exec {

/// Ethernet frames, without FCS, to and from something real.
class OutsidePeer {
  public:
    using Take = std::function<void(std::span<const u8> frame)>;

    virtual ~OutsidePeer() = default;

    /// Becomes readable when `receive` has something to do.
    [[nodiscard]] virtual int descriptor() const = 0;
    /// Hands over frames that have come, without waiting. False once the peer is gone.
    virtual bool receive(const Take& take) = 0;
    /// False if the frame is lost.
    virtual bool send(std::span<const u8> frame) = 0;
};

/// `where` is `qemu:SOCKET` or `tap:NAME`. Throws InputError.
std::unique_ptr<OutsidePeer> open_peer(const std::string& where);

}  // namespace stormsim::exec
