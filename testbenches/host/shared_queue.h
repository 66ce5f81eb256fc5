#pragma once

#include "testbenches/host/sparse_memory.h"
#include "testbenches/host/verbs.h"

namespace stormsim {

/// An SRQ in host memory: its ring, and then its producers. A post touches nothing else.
class SharedQueue {
  public:
    static u32 ring_bytes(const SrqAttributes& attributes);
    /// A multiple of 32.
    static u32 total_bytes(const SrqAttributes& attributes);

    SharedQueue(SparseMemory& memory, HostAddress ring, const SrqAttributes& attributes);

    [[nodiscard]] u32 depth() const { return attributes_.depth; }
    [[nodiscard]] HostAddress producers() const { return ring_ + ring_bytes(attributes_); }

    PostResult post(std::span<const ReceiveRequest> requests);
    /// A receive takes room until its completion has been polled.
    void reap() { outstanding_ -= outstanding_ > 0 ? 1 : 0; }

  private:
    void push(std::span<const u8> element);
    void publish();

    SparseMemory& memory_;
    HostAddress ring_;
    SrqAttributes attributes_;
    u32 offset_ = 0;
    u32 elements_ = 0;
    u32 requests_ = 0;
    u32 outstanding_ = 0;
};

}  // namespace stormsim
