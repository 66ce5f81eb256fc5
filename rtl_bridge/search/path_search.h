#pragma once

// Makes up activations that take every way through the microcode. The compiler inlines each rare path many
// times over, and whole-chip runs reach few of the copies.

#include "models/base/integers.h"

namespace stormsim {

class Bridge;

struct SearchCounts {
    u64 activations = 0;  ///< That ran in lock-step
    u64 outcomes = 0;     ///< Of the image's comparisons that were seen
};

/// Tries `candidates` inputs on the built-in image. Those that take a new way run on the bridge's RTL storms
/// in lock-step, whatever image they hold, until one fails. The inputs need not be states that a chip can
/// reach.
SearchCounts search_paths(Bridge& bridge, u64 candidates);

}  // namespace stormsim
