#pragma once

// Messages and state of CQs and event queues that only i40iw has.

#include "models/context/control_messages.h"
#include "models/context/message_list.h"

namespace stormsim {

/// Part of Cstorm's section of a function.
struct I40iwEventQueues {
    STORMSIM_RECORD(I40iwEventQueues);
    STORMSIM_FIELD(u64, reserved);
};

using QueueMessages = MessageList<>;

}  // namespace stormsim
