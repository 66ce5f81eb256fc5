#pragma once

// A datagram QP is an iWARP QP that moves whole frames, at physical addresses. The handlers of any iWARP QP
// hand over to these.

#include "models/microcode/step.h"

namespace stormsim::microcode::datagram {

// sending.cpp

/// Runs or resumes a turn, whose doorbell or reply has been taken. It ends with TurnDone.
void run_turn(XstormIwarp& qp, Step& step);
void route_arrived(const HmcData& reply, XstormIwarp& qp, Step& step);
void datagram_fetched(const DatagramFetched& fetched, XstormIwarp& qp, Step& step);

// receiving.cpp

void steered_frame(const SteeredFrame& steered, UstormIwarp& qp, Step& step);
void exception_frame(const ExceptionFrame& exception, UstormIwarp& qp, Step& step);
/// Goes on after the WQEs that were asked for have been accepted.
void resume_receiving(UstormIwarp& qp, Step& step);

}  // namespace stormsim::microcode::datagram
