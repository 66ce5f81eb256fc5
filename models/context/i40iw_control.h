#pragma once

// Messages and state of i40iw's control queue.

#include "models/context/control_messages.h"
#include "models/context/message_list.h"

namespace stormsim {

/// Part of Xstorm's section of a function.
struct I40iwControl {
    STORMSIM_RECORD(I40iwControl);
    STORMSIM_FIELD(u64, reserved);
};

using I40iwControlMessages = MessageList<>;

}  // namespace stormsim
