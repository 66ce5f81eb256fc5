#pragma once

// What depends on the host's formats and tables. Only i40iw has datagram QPs, so nothing need choose.

#include "models/microcode/step.h"

namespace stormsim::microcode {
namespace i40iw_datagrams {

// i40iw_formats.cpp

/// Fills in the order for a loaded request, whose stage is Start. Afterwards the stage is Done or Failed,
/// or else it has asked the HMC, and the reply goes to `continue_order`.
void begin_order(const SendRequest& request, OutboundDatagram& datagram, Step& step);
void continue_order(const HmcData& reply, OutboundDatagram& datagram, Step& step);
/// For the CQE of a receive that fails.
u32 error_code(Cause cause);

// i40iw_steering.cpp

void set_steering(const SetSteering& settings, CstormFunction& function, Step& step);
void set_neighbour_qp(const SetNeighbourQp& setting, CstormFunction& function, Step& step);
void stray_frame(const StrayFrame& stray, CstormFunction& function, Step& step);
void table_arrived(const HmcData& reply, CstormFunction& function, Step& step);

}  // namespace i40iw_datagrams

namespace datagram {
namespace formats = i40iw_datagrams;
}

}  // namespace stormsim::microcode
