#pragma once

// Messages and state of a function that only some personalities use.

#include "models/context/control_messages.h"
#include "models/context/stream_block_messages.h"

namespace stormsim {

/// A function is qed's until this comes.
struct SetPersonality {
    STORMSIM_MESSAGE(SetPersonality, XstormControl);
    STORMSIM_FIELD(Personality, personality);
    STORMSIM_ARRAY(u8, reserved, 3);
};

/// What SYN cookies are made and checked with. Xstorm makes them, and Cstorm checks them with a copy.
struct CookieJar {
    STORMSIM_RECORD(CookieJar);
    STORMSIM_ARRAY(u64, seeds, 2);
    STORMSIM_FIELD(u16, mtu);
    STORMSIM_FIELD(u8, current);  ///< Of `seeds`
    STORMSIM_FIELD(bool, seeded);
    STORMSIM_FIELD(bool, wanted);
    STORMSIM_ARRAY(u8, reserved, 3);
};

/// InitFunction for one event queue in a chain of pages.
struct InitEventPages {
    STORMSIM_MESSAGE(InitEventPages, CstormEvents);
    STORMSIM_FIELD(HostAddress, first_page);
    STORMSIM_FIELD(HostAddress, status_block);
    STORMSIM_FIELD(CookieJar, cookies);
    STORMSIM_FIELD(u32, entries);
    STORMSIM_FIELD(Echo, echo);
};

/// A command's segment that belongs to no connection.
struct SegmentPosted {
    STORMSIM_MESSAGE(SegmentPosted, XstormSignals);
    STORMSIM_FIELD(SendSegment, segment);
    STORMSIM_FIELD(Echo, echo);
    STORMSIM_FIELD(u32, reserved);
};

STORMSIM_RELAY(SetCookieJar, CommandWith<CookieJar>, CstormEvents);

}  // namespace stormsim
