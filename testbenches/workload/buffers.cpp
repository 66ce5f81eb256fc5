#include "testbenches/workload/buffers.h"

#include "models/base/random.h"

namespace stormsim {
namespace {

/// A prime, so that no stride of a power of two meets the same bytes; and few enough to stay in cache.
constexpr u64 kPatternFrames = 61;

/// No byte is zero, which is what a destination holds until it is written.
std::vector<u8> payload_pattern(u64 seed) {
    Random random(seed, Random::Stream::Payload);
    std::vector<u8> pattern(kPatternFrames * SparseMemory::kFrameBytes);
    for (u8& byte : pattern) {
        byte = static_cast<u8>(1 + random.below(255));
    }
    return pattern;
}

}  // namespace

Buffers::Buffers(AddressSpace& source_memory, AddressSpace& destination_memory, const MessagePlan& plan,
                 u64 seed, SparseMemory::Watcher watcher)
    : source{source_memory, source_memory.allocate_repeating(plan.source_bytes(), payload_pattern(seed))},
      destination{destination_memory, destination_memory.allocate(plan.destination_bytes())} {
    destination_memory.watch(destination.address, std::move(watcher));
}

bool Buffers::verify(const MessagePlan::Message& message) {
    const VirtualAddress place = destination.address + message.destination;
    const bool intact =
        destination.memory.equals(place, source.memory, source.address + message.source, message.bytes);
    destination.memory.clear(place, message.bytes);
    return intact;
}

std::span<const Sge> Buffers::cut(const Buffer& buffer, u64 offset, u32 bytes, u32 pieces, Sges& storage) {
    const u32 count = lesser(pieces, bytes);
    for (u32 i = 0; i < count; ++i) {
        const u32 piece = bytes / (count - i);
        storage[i] = {buffer.address + offset, piece, buffer.key};
        offset += piece;
        bytes -= piece;
    }
    return {storage.data(), count};
}

}  // namespace stormsim
