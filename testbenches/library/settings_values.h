#pragma once

#include "stormsim/nic.h"
#include "testbenches/system/system_config.h"
#include "tlm/storm/cost_table.h"

namespace stormsim {

struct NicSettings::Values {
    SystemConfig system;
    std::shared_ptr<const CostTable> costs;
};

}  // namespace stormsim
