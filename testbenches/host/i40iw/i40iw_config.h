#pragma once

#include "models/base/parameter.h"

namespace stormsim {

/// What the driver of the i40iw personality chooses.
struct I40iwConfig {
    STORMSIM_RECORD(I40iwConfig);
    STORMSIM_PARAMETER(
        bool, skip_doorbells, false,
        .meaning = "i40iw's driver rings only if the shadow area shows that the chip may have stopped",
        .source = "libirdma 44 always rings; libi40iw and Linux 6.1 skip");
};

}  // namespace stormsim
