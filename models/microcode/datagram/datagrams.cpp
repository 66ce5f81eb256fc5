#include "models/microcode/datagram/datagram.h"

namespace stormsim::microcode::datagram {

void run_turn(XstormIwarp& /*qp*/, Step& step) { step.send(TurnDone{}); }
void resume_receiving(UstormIwarp& /*qp*/, Step& /*step*/) {}

}  // namespace stormsim::microcode::datagram
