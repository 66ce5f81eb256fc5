#pragma once

// An SRQ of receive WQEs with valid bits. Its `position` counts bytes through two passes.

#include "models/microcode/step.h"

namespace stormsim::microcode::i40iw_queues {

void create_polled_srq(const CreatePolledSrq& command, UstormSrq& srq, Step& step);
/// Also for an SRQ that does not exist.
void claim_polled_receive(const ClaimReceive& call, UstormSrq& srq, Step& step);
void polled_ring_arrived(const HostData& reply, UstormSrq& srq, Step& step);

}  // namespace stormsim::microcode::i40iw_queues
