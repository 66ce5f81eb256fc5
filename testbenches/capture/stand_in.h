#pragma once

#include <functional>

#include "testbenches/capture/port.h"
#include "testbenches/capture/recording.h"
#include "testbenches/system/testbed.h"

namespace stormsim::capture {

/// What stays from one connection to the next.
struct Stage {
    Testbed& testbed;
    Ports& ports;
    const SystemConfig& config;
    Findings& findings;
    std::array<std::array<PdNumber, 2>, 2> pds{};  ///< Two for each node
    std::function<void()> on_frame;
};

/// Plays one end of a connection on the node of that number, as host software. It reports the first
/// divergence, and returns the payload that landed in host memory.
u64 stand_in(Stage& stage, const Recording& recording, u32 end);

}  // namespace stormsim::capture
