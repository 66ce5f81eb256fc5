#pragma once

#include <optional>

#include "testbenches/host/driver_memory.h"

namespace stormsim::i40iw {

/// The host's end of a CEQ or an AEQ, whose entries have the format `Entry`.
template <class Entry>
class EventRing {
  public:
    struct Copy {
        alignas(8) u8 bytes[Entry::kBytes];
    };

    EventRing(DriverMemory& memory, u32 entries)
        : memory_(memory), base_(memory.map(u64{entries} * Entry::kBytes)), entries_(entries) {}

    [[nodiscard]] HostAddress base() const { return base_; }
    [[nodiscard]] u32 entries() const { return entries_; }

    std::optional<Copy> take() {
        Copy entry{};
        memory_.load(base_ + taken_ % entries_ * Entry::kBytes, entry.bytes);
        if (Entry::valid.get(entry.bytes) == taken_ / entries_ % 2) {
            return std::nullopt;
        }
        ++taken_;
        return entry;
    }

  private:
    DriverMemory& memory_;
    HostAddress base_;
    u32 entries_;
    u64 taken_ = 0;
};

}  // namespace stormsim::i40iw
