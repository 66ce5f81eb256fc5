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

/// The host has written these objects itself. Those of them that do not exist are passed over.
struct ForgetObjects {
    STORMSIM_MESSAGE(ForgetObjects, HmcControl);
    STORMSIM_FIELD(u32, first);
    STORMSIM_FIELD(u32, count);
    STORMSIM_FIELD(hmc::Object, type);
    STORMSIM_ARRAY(u8, reserved, 3);
};

/// Invalidates all of the function's segment descriptors.
struct ClearSegments {
    STORMSIM_MESSAGE(ClearSegments, HmcControl);
    STORMSIM_FIELD(u64, reserved);
};

using HmcMessages = MessageList<ForgetDescriptor, ForgetObjects, ClearSegments>;

}  // namespace stormsim
