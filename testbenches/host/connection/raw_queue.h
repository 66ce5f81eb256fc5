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

  private:
    static constexpr u32 kSlots = 512;
    static constexpr u64 kHeapBytes = u64{kMostQps + kSlots} * kMostStartupBytes;

    DriverCore& core_;
    RawQueueSettings settings_;
    HostAddress heap_;
    RangeAllocator heap_space_{"memory for frames", 0, kHeapBytes};
    std::deque<Buffer> sending_;
};

}  // namespace stormsim
