#pragma once

#include "models/base/integers.h"

namespace stormsim {

/// What a simulation's speed chiefly depends on.
struct Effort {
    u64 kernel_events = 0;  ///< SystemC's delta cycles
    u64 alarms = 0;         ///< The blocks' own events, most of which ring without the kernel

    Effort operator-(const Effort& earlier) const {
        return {kernel_events - earlier.kernel_events, alarms - earlier.alarms};
    }
};

}  // namespace stormsim
