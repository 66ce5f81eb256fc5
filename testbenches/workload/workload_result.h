#pragma once

#include <array>
#include <optional>

#include "models/base/units.h"
#include "models/hsi/verbs.h"

namespace stormsim {

/// What a workload counts over the whole run, warm-up included.
struct WorkloadCounts {
    u64 messages = 0;  ///< Send-queue requests completed without error
    Bytes payload_bytes;
    /// Indexed by Status. Requests of the send queue only, unsignalled ones too, and receives that failed
    std::array<u64, kStatusCount> completions{};
    u64 data_errors = 0;   ///< Messages with wrong bytes at the destination
    u64 order_errors = 0;  ///< Messages completed twice or out of order
};

/// Of the window after the warm-up.
struct Rates {
    Duration window{};
    double goodput_gbps = 0;
    double message_rate_mpps = 0;
};

/// From posting a request to polling its completion.
struct Latency {
    Duration p50{};
    Duration p99{};
    Duration max{};
};

}  // namespace stormsim
