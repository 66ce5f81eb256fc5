#pragma once

#include "rtl_bridge/storm_rtl.h"
#include "rtl_bridge/tally.h"
#include "tlm/storm/cost_table.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

enum class BridgeMode : u8;

/// RTL that runs activations: a storm, or the gates of one handler.
struct ActivationUnit {
    StormRtl* rtl;
    RtlTally* tally;
    std::string handler;  ///< Empty for a storm
};

struct CoreSetup {
    BridgeMode mode;
    NodeId node;
    StormId storm;
    std::vector<ActivationUnit> units;  ///< Handlers before the storm, if that is among them
    std::shared_ptr<const CostTable> costs;
    CostTable& measured;
};

/// The cores of one storm, with RTL beside the model or in its place.
std::unique_ptr<StormCore> make_bridged_core(CoreSetup setup);

}  // namespace stormsim
