#pragma once

#include "testbenches/host/driver_core.h"

namespace stormsim {

/// The host's side of what passes outside the work queues: frames of no connection, the bytes that a
/// connection sends before RDMA starts, and the Terminates that it receives.
class RawQueue {
  public:
    explicit RawQueue(DriverCore& core);

    void open() { core_.commands.execute(HostCommand::OpenRawQueue, 0, settings_); }

    /// The frame that an event RawFrame announces.
    [[nodiscard]] std::vector<u8> frame_of(const DeviceEvent& event) const;
    [[nodiscard]] std::vector<u8> terminate_of(u32 qp_index) const;

    /// Enqueues the command. Like any full queue, it drops the frame if too many are waiting.
    void send(std::span<const u8> frame);

    struct Buffer {
        HostAddress address;
        Lease lease;
    };
    /// Copies bytes to where the chip can read them.
    Buffer stage(std::span<const u8> bytes);
    /// Every buffer lies within `heap_bytes` of this.
    [[nodiscard]] HostAddress heap() const { return heap_; }
    static constexpr u64 heap_bytes() { return kHeapBytes; }

  private:
    static constexpr u32 kSlots = 512;
    /// A host that opens connections itself may have a segment of each to send.
    static constexpr u32 kMostSending = kMostQps;
    static constexpr u64 kHeapBytes = u64{kMostQps + kMostSending} * kMostStartupBytes;

    DriverCore& core_;
    RawQueueSettings settings_;
    HostAddress heap_;
    RangeAllocator heap_space_{"memory for frames", 0, kHeapBytes};
    std::deque<Buffer> sending_;
};

}  // namespace stormsim
