#pragma once

#include "models/microcode/datagram/datagram.h"
#include "models/microcode/datagram/formats.h"
#include "models/microcode/handler.h"

namespace stormsim::microcode::datagram {

inline constexpr Room kPlacement{Lane::Placement, 1};
inline constexpr Room kCqe{Lane::CstormInput, 1};

inline constexpr Handler kUstormHandlers[] = {
    handler<steered_frame>("steered_frame", kPlacement, kCqe),
    handler<exception_frame>("exception_frame", kPlacement, kCqe, Room{Lane::HostWrites, 1}),
};

inline constexpr Handler kXstormHandlers[] = {
    handler<datagram_fetched>("datagram_fetched", kCqe, Room{Lane::TstormNotes, 1}),
};

inline constexpr Handler kCstormHandlers[] = {
    handler<formats::set_steering>("set_steering"),
    handler<formats::set_neighbour_qp>("set_neighbour_qp"),
    handler<formats::stray_frame>("stray_frame"),
    handler<formats::table_arrived>("table_arrived"),
};

}  // namespace stormsim::microcode::datagram
