#pragma once

#include "models/context/stream_block_messages.h"
#include "tlm/ethernet/frame.h"

namespace stormsim {

/// The request that checks an FPDU which lies at `offset` in its frame. Without CRCs it covers nothing.
CrcRequest request_to_check(u32 offset, u32 bytes, MpaFraming framing);

struct ShownFpdu {
    FpduVerdict verdict;
    u32 view_bytes;  ///< How much of the view a message must carry
};

/// Shows Tstorm the FPDU that is `frame.segment`, and makes its payload the frame's.
ShownFpdu show_fpdu(Frame& frame, MpaFraming framing, bool crc_is_right, FpduView& view);

}  // namespace stormsim
