#pragma once

// The Terminates that the driver builds.

#include <span>
#include <vector>

#include "models/hsi/i40iw/event_table.h"

namespace stormsim::i40iw {

/// What the frame that the chip left in a Q2 buffer has of an FPDU. Empty if it is no TCP segment.
std::span<const u8> fpdu_in(std::span<const u8> frame);

/// What Linux sends for this event. `fpdu` is the offending one, and may be empty.
TerminateCode intel_terminate_code(EventCode event, std::span<const u8> fpdu);

/// RFC 5040 section 4.8. It quotes the headers that `fpdu` holds whole.
std::vector<u8> terminate_payload(TerminateCode code, std::span<const u8> fpdu = {});

}  // namespace stormsim::i40iw
