#pragma once

#include "testbenches/capture/recording.h"

namespace stormsim::capture {

/// Why an end sent its Terminate, as far as the capture shows.
struct Ending {
    TerminateCode recorded{};
    TerminateCode expected{};             ///< What the model says for the same cause
    std::optional<std::size_t> offender;  ///< Among the peer's FPDUs
    bool misquotes = false;               ///< It has a header that the peer never sent
    bool is_local = false;                ///< Its cause does not travel
};

/// Nothing if `end` sent no Terminate.
std::optional<Ending> infer_ending(const Recording& recording, u32 end, Findings& findings);

}  // namespace stormsim::capture
