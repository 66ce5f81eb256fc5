#pragma once

// Where the handlers of an iWARP QP hand over, if it is a datagram QP.

#include "models/microcode/step.h"

namespace stormsim::microcode::datagram {

/// Runs or resumes a turn, whose doorbell or reply has been taken. It ends with TurnDone.
void run_turn(XstormIwarp& qp, Step& step);
/// Goes on after the WQEs that were asked for have been accepted.
void resume_receiving(UstormIwarp& qp, Step& step);

}  // namespace stormsim::microcode::datagram
