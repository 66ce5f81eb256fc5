#pragma once

// The seam between transport and host interface. Transport code asks for "the next request" and reports
// neutral statuses through `personality::`; it knows no ring format and no vendor code.

#include "models/microcode/qed/completions.h"
#include "models/microcode/qed/control_ring.h"
#include "models/microcode/qed/work_rings.h"

namespace stormsim::microcode {

namespace personality = qed_rings;

}  // namespace stormsim::microcode
