#pragma once

#include "testbenches/capture/ending.h"

namespace stormsim::capture {

struct Divergence {
    u64 frame = 0;
    std::string text;
};

/// The first difference between what `end` sent and what the model sent in its place, leaving aside how
/// either cut its stream into FPDUs and segments.
std::optional<Divergence> compare(const Recording& recording, u32 end, const Transcript& model,
                                  const std::optional<Ending>& ending);

}  // namespace stormsim::capture
