#pragma once

#include "models/context/control_messages.h"

namespace stormsim {

/// Part of Xstorm's section of a function.
struct NesControl {
    STORMSIM_RECORD(NesControl);
    STORMSIM_FIELD(u64, reserved);
};

}  // namespace stormsim
