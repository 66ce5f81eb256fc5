#pragma once

#include <functional>

#include "rtl_bridge/mismatch.h"

namespace stormsim {

/// What one block's RTL did, over all nodes.
struct RtlCounts {
    Cycles rtl_cycles;
    u64 activations = 0;  ///< Run on the RTL. For a fixed-function block, its inputs
    u64 compared = 0;     ///< Activations, or a fixed-function block's outputs. Zero in the loop
    u64 mismatches = 0;   ///< What differed from the model or failed on the RTL
    u64 declined = 0;     ///< Activations that a hard-wired handler left to the microcode
    u64 resets = 0;       ///< In mid-run
};

/// Where a block's RTL gives account.
struct RtlTally {
    std::string block;
    RtlCounts counts{};
    std::function<void(Mismatch)> on_mismatch{};

    void report(Mismatch mismatch) {
        ++counts.mismatches;
        mismatch.block = block;
        on_mismatch(std::move(mismatch));
    }
};

}  // namespace stormsim
