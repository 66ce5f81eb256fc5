#pragma once

#include "testbenches/host/i40iw/work_queues.h"

namespace stormsim::i40iw {

/// The size of an SRQ's WQEs, for its command.
inline constexpr u32 kSharedWqeBytes = kWqeLineBytes;

/// An SRQ of receive WQEs, in memory of its own. `place().producers` is its shadow area.
class I40iwSharedQueue final : public SharedQueue {
  public:
    /// Throws VerbsError if it is too deep, or its receives have too many SGEs.
    I40iwSharedQueue(DriverMemory& memory, SrqNumber number, const SrqAttributes& attributes);
    I40iwSharedQueue(const I40iwSharedQueue&) = delete;
    I40iwSharedQueue& operator=(const I40iwSharedQueue&) = delete;
    ~I40iwSharedQueue() override { memory_.unmap(ring_); }

    [[nodiscard]] u32 depth() const override { return static_cast<u32>(ids_.size()); }
    [[nodiscard]] SrqSettings place() const override;
    PostResult post(std::span<const ReceiveRequest> requests) override;

    /// These two take the context that came back in a CQE.
    static SrqNumber number_in(u32 context);
    /// Frees the receive's room, and returns its id. Nothing if it is not outstanding here.
    std::optional<u64> retire(u32 context);

  private:
    DriverMemory& memory_;
    u32 sges_;
    u32 slots_;
    HostAddress ring_;
    u32 stamp_;  ///< What the contexts of all its receives share
    u64 head_ = 0;
    /// Receives end in any order, so their ids cannot be kept by slot.
    std::vector<std::optional<u64>> ids_;
    std::vector<u32> free_tickets_;
};

}  // namespace stormsim::i40iw
