#pragma once

// Messages and state of CQs, SRQs and event queues that only i40iw has. Each command checks its own settings,
// and ends with CommandDone. DestroyCq, ModifySrq and DestroySrq serve these queues too.

#include "models/context/control_messages.h"
#include "models/context/message_list.h"
#include "models/hsi/i40iw/events.h"

namespace stormsim {

/// A CQ whose consumer and arming lie in a shadow area in host memory.
struct ShadowedCqSettings {
    STORMSIM_RECORD(ShadowedCqSettings);
    STORMSIM_FIELD(HostAddress, ring);
    STORMSIM_FIELD(u64, handle);  ///< Comes back in CEQEs and AEQEs, as it is
    STORMSIM_FIELD(HostAddress, shadow);
    STORMSIM_FIELD(u32, entries);
    STORMSIM_FIELD(u32, threshold);  ///< The chip reads the consumer when it knows of fewer free entries
    STORMSIM_FIELD(u8, ceq);
    STORMSIM_FIELD(bool, has_ceq);
    STORMSIM_FIELD(bool, checks_overflow);
    STORMSIM_FIELD(bool, masks_events);  ///< A CEQE waits until the last one has been acknowledged
    STORMSIM_FIELD(bool, wide_entries);  ///< CQEs lie 64 bytes apart
    STORMSIM_FIELD(bool, resizes);       ///< Without it, a change leaves the ring and `entries` as they are
    STORMSIM_FIELD(u16, reserved);
};

STORMSIM_RELAY(CreateShadowedCq, CommandWith<ShadowedCqSettings>, CstormInput);
STORMSIM_RELAY(ModifyShadowedCq, CommandWith<ShadowedCqSettings>, CstormInput);

/// A command's CQE, for CQ 0. Commands that are outstanding bound these.
struct CommandCompleted {
    STORMSIM_MESSAGE(CommandCompleted, CstormSignals);
    STORMSIM_FIELD(u64, handle);  ///< Of the control queue
    STORMSIM_FIELD(u32, return_value);
    STORMSIM_FIELD(u32, code);  ///< The major error above the minor; zero for success
    STORMSIM_FIELD(u16, wqe_index);
    STORMSIM_FIELD(u8, opcode);
    STORMSIM_ARRAY(u8, reserved, 5);
};

enum class EventQueueKind : u8 { Completion, Asynchronous };

struct EventQueueSettings {
    STORMSIM_RECORD(EventQueueSettings);
    STORMSIM_FIELD(HostAddress, ring);  ///< DestroyEventQueue uses neither this nor `entries`
    STORMSIM_FIELD(u32, entries);
    STORMSIM_FIELD(EventQueueKind, kind);
    STORMSIM_FIELD(u8, ceq);  ///< Unless it is the AEQ
    STORMSIM_FIELD(u16, reserved);
};

// These go to the function, and hand their CommandDone straight to the personality's `post_event`.
STORMSIM_RELAY(CreateEventQueue, CommandWith<EventQueueSettings>, CstormEvents);
STORMSIM_RELAY(DestroyEventQueue, CommandWith<EventQueueSettings>, CstormEvents);

struct NotifyCeq {
    STORMSIM_MESSAGE(NotifyCeq, CstormEvents);
    STORMSIM_FIELD(u64, handle);
    STORMSIM_FIELD(u32, ceq);
    STORMSIM_FIELD(u32, reserved);
};

/// An SRQ whose WQEs have valid bits.
struct PolledSrqSettings {
    STORMSIM_RECORD(PolledSrqSettings);
    STORMSIM_FIELD(SrqSettings, srq);  ///< `producers` is not used
    STORMSIM_FIELD(u32, wqe_bytes);
    STORMSIM_FIELD(u32, reserved);
};

STORMSIM_RELAY(CreatePolledSrq, CommandWith<PolledSrqSettings>, UstormControl);

/// A ring whose entries have valid bits.
struct PolarRing {
    STORMSIM_RECORD(PolarRing);
    STORMSIM_FIELD(HostAddress, base);
    STORMSIM_FIELD(u32, entries);   ///< Zero if there is no ring
    STORMSIM_FIELD(u32, producer);  ///< Counts through two passes
};

/// Part of Cstorm's section of a function.
struct I40iwEventQueues {
    STORMSIM_RECORD(I40iwEventQueues);
    STORMSIM_ARRAY(PolarRing, ceqs, i40iw::kMostCeqs);
    STORMSIM_FIELD(PolarRing, aeq);
    STORMSIM_ARRAY(u64, waiting, i40iw::Aeqe::kBytes / 8);  ///< The first AEQE that found the AEQ full
    STORMSIM_FIELD(u32, unreturned);                        ///< AEQEs that the host still has
    STORMSIM_FIELD(bool, has_waiting);
    STORMSIM_ARRAY(u8, reserved, 3);
};

using QueueMessages = MessageList<CreateShadowedCq, ModifyShadowedCq, CommandCompleted, CreateEventQueue,
                                  DestroyEventQueue, NotifyCeq, CreatePolledSrq>;

}  // namespace stormsim
