#include "testbenches/host/connection/raw_queue.h"

namespace stormsim {

RawQueue::RawQueue(DriverCore& core)
    : core_(core),
      settings_{.frames = core.memory.map(u64{kSlots} * kLargestRawFrame),
                .terminates = core.memory.map(kMostQps * sizeof(TerminateRecord)),
                .slots = kSlots},
      heap_(core.memory.map(kHeapBytes)) {}

std::vector<u8> RawQueue::frame_of(const DeviceEvent& event) const {
    require(event.handle < kSlots && event.detail <= kLargestRawFrame,
            "the chip announced a frame outside the raw queue");
    std::vector<u8> frame(event.detail);
    core_.memory.load(settings_.frames + event.handle * kLargestRawFrame, frame);
    return frame;
}

std::vector<u8> RawQueue::terminate_of(u32 qp_index) const {
    TerminateRecord record{};
    auto* const bytes = reinterpret_cast<u8*>(&record);
    core_.memory.load(settings_.terminates + qp_index * sizeof record, {bytes, sizeof record});
    return {bytes, bytes + lesser<u64>(record.bytes, sizeof record.words)};
}

void RawQueue::send(std::span<const u8> frame) {
    if (sending_.size() == kMostSending) {
        return;
    }
    const RawFrameSettings settings{sending_.emplace_back(stage(frame)).address,
                                    static_cast<u32>(frame.size())};
    // These commands finish in order.
    core_.commands.enqueue(HostCommand::SendRawFrame, 0, CommandQueue::bytes_of(settings),
                           [this](CommandResult) { sending_.pop_front(); });
}

RawQueue::Buffer RawQueue::stage(std::span<const u8> bytes) {
    Lease lease(heap_space_, round_up<u64>(bytes.size(), 32));
    const HostAddress address = heap_ + lease.first();
    core_.memory.store(address, bytes);
    return {address, std::move(lease)};
}

}  // namespace stormsim
