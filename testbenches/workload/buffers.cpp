#include "testbenches/workload/buffers.h"

#include "models/base/random.h"

namespace stormsim {
namespace {

/// A prime, so that no stride of a power of two meets the same bytes; and few enough to stay in cache.
constexpr u64 kPatternFrames = 61;

/// No byte is zero, which is what a destination holds until it is written.
std::vector<u8> payload_pattern(u64 seed, u32 instance) {
    Random random(seed, Random::Stream::Payload, instance);
    std::vector<u8> pattern(kPatternFrames * SparseMemory::kFrameBytes);
    for (u8& byte : pattern) {
        byte = static_cast<u8>(1 + random.below(255));
    }
    return pattern;
}

Buffers::Buffer source_on(Environment& environment, u32 node, u64 bytes, std::vector<u8> pattern) {
    return {node, environment.memory(node),
            environment.memory(node).allocate_repeating(bytes, std::move(pattern))};
}

Buffers::Buffer destination_on(Environment& environment, u32 node, u64 bytes) {
    return {node, environment.memory(node), environment.memory(node).allocate(bytes)};
}

}  // namespace

Buffers::Buffers(Environment& environment, const MessagePlan& messages, u32 node, Operation posted, u64 seed)
    : plan(messages),
      poster(node),
      operation(posted),
      source(source_on(environment, posted == Operation::Read ? 1 - node : node, messages.source_bytes(),
                       payload_pattern(seed, messages.series() + node * 2 * kOperationCount))),
      destination(destination_on(environment, 1 - source.node, messages.destination_bytes())) {}

bool Buffers::has_last_byte(const MessagePlan::Message& message) const {
    u8 last = 1;
    if (message.bytes > 0) {
        destination.memory.read(destination.address + (message.destination + message.bytes - 1), {&last, 1});
    }
    return last != 0;
}

bool Buffers::verify(const MessagePlan::Message& message) {
    const VirtualAddress place = destination.address + message.destination;
    const bool intact =
        destination.memory.equals(place, source.memory, source.address + message.source, message.bytes);
    destination.memory.clear(place, message.bytes);
    return intact;
}

std::span<const Sge> Buffers::cut(const Buffer& buffer, u64 offset, const MessagePlan::Message& message,
                                  u32 pieces, Sges& storage) {
    u32 bytes = message.bytes;
    const u32 count = lesser(pieces, bytes);
    for (u32 i = 0; i < count; ++i) {
        const u32 piece = bytes / (count - i);
        storage[i] = {buffer.address + offset, piece, buffer.keys[message.region]};
        offset += piece;
        bytes -= piece;
    }
    return {storage.data(), count};
}

}  // namespace stormsim
