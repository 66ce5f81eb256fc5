#pragma once

#include <array>
#include <optional>

#include "models/context/messages.h"
#include "models/hsi/i40iw/statistics.h"
#include "models/wire/datagram.h"
#include "models/wire/segment.h"

namespace stormsim {

/// The counters that the host can read. Counting takes no simulated time.
class StatisticsSets {
  public:
    /// What became of a frame that was addressed to this port.
    enum class Fate : u8 { Taken, Dropped, WrongVlan };

    void count_received(u32 set, const FrameOutline& frame, const ParsedSegment& segment, Fate fate);
    void count_sent(u32 set, const FrameOutline& frame, bool retransmission);
    /// Each FPDU must come only once.
    void count_fpdu(u32 set, const DdpHeader& header, bool inbound);
    void count_bind(u32 set) { add(set, Counter::RdmaBinds); }
    void count_invalidation(u32 set) { add(set, Counter::RdmaInvalidations); }

    /// The register at an offset in a function's window, or nothing if it is no counter.
    [[nodiscard]] std::optional<u32> read(FunctionId function, u32 offset) const;

  private:
    using Counter = i40iw::Counter;

    void add(u32 set, Counter counter, u64 amount = 1);
    /// `counter` is IPv4's.
    void add_ip(u32 set, const FrameOutline& frame, Counter counter, u64 amount = 1);

    std::array<std::array<u64, i40iw::kCounters>, i40iw::kStatisticsSets> counts_{};
};

}  // namespace stormsim
