#pragma once

#include "rtl_bridge/rtl_instance.h"
#include "rtl_bridge/tally.h"

namespace stormsim {

struct BoundarySetup {
    RtlInstance& rtl;
    RtlTally& tally;
    bool in_the_loop = false;
    NodeId node{};
    std::function<Duration()> now;
};

/// A fixed-function block's RTL behind the chip's Boundary, with its scoreboard. It resets the RTL.
std::unique_ptr<Boundary> make_boundary(BoundarySetup setup);

}  // namespace stormsim
