#pragma once

#include <array>
#include <vector>

#include "tlm/storm/storm_core.h"

namespace stormsim {

/// The receives whose doorbells Ustorm has taken, modulo 65536, by node and the QP's index.
using ReceiveCounts = std::array<std::vector<u16>, 2>;

/// Both arguments must outlive the result, and `counts` its cores.
StormCoreFactory counting_receives(const StormCoreFactory& make_core, ReceiveCounts& counts);

}  // namespace stormsim
