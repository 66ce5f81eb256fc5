#pragma once

#include <optional>

#include "testbenches/trace/record.h"
#include "tlm/storm/cost_table.h"

namespace stormsim {

/// Runs the microcode on a record's message and context, which may be anything, and sets its outputs and its
/// context after. Nothing if the handler reached outside its buffers, where the RTL storm would fault.
std::optional<CostKey> run_guarded(Record& activation);

}  // namespace stormsim
