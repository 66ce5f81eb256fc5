#pragma once

#include "models/hsi/object_control.h"
#include "testbenches/host/driver_memory.h"
#include "testbenches/host/verbs.h"

namespace stormsim {

/// An SRQ in host memory. A post touches nothing else.
class SharedQueue {
  public:
    virtual ~SharedQueue() = default;

    [[nodiscard]] virtual u32 depth() const = 0;
    /// Only the fields that say where it lies.
    [[nodiscard]] virtual SrqSettings place() const = 0;
    virtual PostResult post(std::span<const ReceiveRequest> requests) = 0;
    /// A receive takes room until its completion has been polled. For a format whose CQE has the request's
    /// id.
    virtual void reap() {}
};

/// In the format of hsi/shared_ring.h: its ring, and then its producers.
class CountedSharedQueue final : public SharedQueue {
  public:
    static u32 ring_bytes(const SrqAttributes& attributes);
    /// A multiple of 32.
    static u32 total_bytes(const SrqAttributes& attributes);

    CountedSharedQueue(DriverMemory& memory, HostAddress ring, const SrqAttributes& attributes);

    [[nodiscard]] u32 depth() const override { return attributes_.depth; }
    [[nodiscard]] SrqSettings place() const override {
        return {.ring = ring_, .producers = producers(), .ring_bytes = ring_bytes(attributes_)};
    }

    PostResult post(std::span<const ReceiveRequest> requests) override;
    void reap() override { outstanding_ -= outstanding_ > 0 ? 1 : 0; }

  private:
    [[nodiscard]] HostAddress producers() const { return ring_ + ring_bytes(attributes_); }
    void push(std::span<const u8> element);
    void publish();

    DriverMemory& memory_;
    HostAddress ring_;
    SrqAttributes attributes_;
    u32 offset_ = 0;
    u32 elements_ = 0;
    u32 requests_ = 0;
    u32 outstanding_ = 0;
};

}  // namespace stormsim
