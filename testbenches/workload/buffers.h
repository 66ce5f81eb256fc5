#pragma once

#include <array>
#include <vector>

#include "testbenches/workload/environment.h"
#include "testbenches/workload/message_plan.h"

namespace stormsim {

/// The two buffers of one operation that one node posts, and the check of what moved between them.
class Buffers {
  public:
    struct Buffer {
        u32 node;
        AddressSpace& memory;
        VirtualAddress address;
        std::vector<Key> keys{};  ///< By region; each region spans the whole buffer
    };

    using Sges = std::array<Sge, kMostSges>;

    Buffers(Environment& environment, const MessagePlan& messages, u32 node, Operation posted, u64 seed);

    /// Whether the message's destination holds its source. Wipes it, so that it cannot pass again.
    [[nodiscard]] bool verify(const MessagePlan::Message& message);
    [[nodiscard]] bool has_last_byte(const MessagePlan::Message& message) const;

    /// Cuts a message's range of a buffer into `pieces` SGEs, or fewer if it has fewer bytes.
    static std::span<const Sge> cut(const Buffer& buffer, u64 offset, const MessagePlan::Message& message,
                                    u32 pieces, Sges& storage);

    const MessagePlan& plan;
    u32 poster;
    Operation operation;
    Buffer source;
    Buffer destination;
};

}  // namespace stormsim
