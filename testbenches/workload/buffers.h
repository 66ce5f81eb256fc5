#pragma once

#include <array>

#include "testbenches/workload/environment.h"
#include "testbenches/workload/message_plan.h"

namespace stormsim {

/// The two registered buffers of a workload, and the check of what moved between them.
class Buffers {
  public:
    struct Buffer {
        AddressSpace& memory;
        VirtualAddress address;
        Key key{};
    };

    using Sges = std::array<Sge, kMostSges>;

    /// Allocates the buffers. `watcher` sees every write of the device into the destination.
    Buffers(AddressSpace& source_memory, AddressSpace& destination_memory, const MessagePlan& plan, u64 seed,
            SparseMemory::Watcher watcher);

    /// Whether the message's destination holds its source. Wipes it, so that it cannot pass again.
    [[nodiscard]] bool verify(const MessagePlan::Message& message);

    /// Cuts a range of a buffer into `pieces` SGEs, or fewer if it has fewer bytes.
    static std::span<const Sge> cut(const Buffer& buffer, u64 offset, u32 bytes, u32 pieces, Sges& storage);

    Buffer source;
    Buffer destination;
};

}  // namespace stormsim
