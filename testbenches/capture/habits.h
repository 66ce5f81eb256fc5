#pragma once

// Where known peers depart from the RFCs, or ask for more than the chip has.

#include "testbenches/capture/recording.h"

namespace stormsim::capture {

/// Rewrites fields in the segments so that the chip, which is strict, can take them, and warns of each kind.
/// True if it changed any.
bool translate_habits(Recording& recording, Findings& findings);

/// A Terminate, as its sender meant it.
struct Complaint {
    TerminateCode code{};
    bool in_siw_layout = false;
    std::optional<DdpHeader> quoted_header;
    std::optional<u32> quoted_ulpdu_bytes;
    std::vector<u8> quoted_read_request;
};

Complaint read_complaint(const Message& terminate);

/// As in `0x1101 (DDP: base or bounds)`.
std::string describe(TerminateCode code);

}  // namespace stormsim::capture
