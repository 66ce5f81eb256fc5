#pragma once

#include <infiniband/verbs.h>

#include <cstdlib>
#include <memory>

#include "testbenches/exec/protocol.h"

namespace stormsim::preload {

struct AddressHandle : ibv_ah {
    ibv_global_route route;
    exec::NextHop hop;
};

/// The send queue of a UD QP, in the chip's format. Its user must keep to the depth.
class DatagramRing {
  public:
    DatagramRing(u32 depth, bool signals_all);

    /// Null if there was no memory.
    [[nodiscard]] const u8* start() const { return ring_.get(); }
    [[nodiscard]] u64 bytes() const { return bytes_; }

    [[nodiscard]] static bool can_express(const ibv_send_wr& request);
    void push(const ibv_send_wr& request);
    void rewind() { offset_ = previous_elements_ = 0; }

  private:
    u64 bytes_;
    std::unique_ptr<u8, decltype(&std::free)> ring_;
    bool signals_all_;
    u64 offset_ = 0;
    u32 previous_elements_ = 0;
};

}  // namespace stormsim::preload
