#pragma once

// Messages and state of datagram QPs, which move whole frames, and of what steers frames to them.

#include "models/context/message_list.h"
#include "models/context/stream_block_messages.h"

namespace stormsim {

/// Part of Cstorm's section of a function.
struct FrameSteering {
    STORMSIM_RECORD(FrameSteering);
    STORMSIM_FIELD(u64, reserved);
};

using DatagramMessages = MessageList<>;

}  // namespace stormsim
