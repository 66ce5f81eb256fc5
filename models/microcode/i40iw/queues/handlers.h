#pragma once

#include "models/microcode/handler.h"
#include "models/microcode/i40iw/queues/queues.h"

namespace stormsim::microcode::i40iw_queues {

inline constexpr Room kOneEvent{Lane::CstormEvents, 1};
inline constexpr Room kOneEntry{Lane::HostWrites, 1};
inline constexpr Room kCommandAnswer{Lane::HostWrites, 2};

inline constexpr Handler kCstormHandlers[] = {
    handler<command_completed>("command_completed", kOneEntry, kOneEvent),
    handler<arm_cq>("arm_cq", kOneEvent),
    handler<cq_event_consumed>("cq_event_consumed", kOneEvent),
    handler<shadow_arrived>("shadow_arrived"),
    handler<create_shadowed_cq>("create_shadowed_cq", kOneEvent),
    handler<modify_shadowed_cq>("modify_shadowed_cq", kOneEvent),
    handler<notify_ceq>("notify_ceq", kOneEntry),
    handler<events_returned>("events_returned", kOneEntry),
    handler<create_event_queue>("create_event_queue", kCommandAnswer),
    handler<destroy_event_queue>("destroy_event_queue", kCommandAnswer),
};

inline constexpr Handler kUstormHandlers[] = {
    handler<create_polled_srq>("create_polled_srq", kOneEvent),
};

}  // namespace stormsim::microcode::i40iw_queues
