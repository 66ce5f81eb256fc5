#pragma once

// What the HMC is told to forget.

#include "models/context/control_messages.h"
#include "models/context/message_list.h"

namespace stormsim {

/// The host has changed a page descriptor. Lines of that page go too.
struct ForgetDescriptor {
    STORMSIM_MESSAGE(ForgetDescriptor, HmcControl);
    STORMSIM_FIELD(u16, segment);
    STORMSIM_FIELD(u16, page);
};

using HmcMessages = MessageList<ForgetDescriptor>;

}  // namespace stormsim
