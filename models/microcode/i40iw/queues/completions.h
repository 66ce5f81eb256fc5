#pragma once

// CQs whose consumer and arming lie in a shadow area, which the chip reads when it needs them.

#include "models/microcode/step.h"

namespace stormsim::microcode::i40iw_queues {

void write_cqe(const CstormCq& cq, const Completion& completion, Step& step);

void complete_shadowed(const Completion& completion, CstormCq& cq, Step& step);
void command_completed(const CommandCompleted& command, CstormCq& cq, Step& step);
void arm_cq(const ArmCq& doorbell, CstormCq& cq, Step& step);
void cq_event_consumed(const CqEventConsumed& doorbell, CstormCq& cq, Step& step);
void shadow_arrived(const HostData& reply, CstormCq& cq, Step& step);

void create_shadowed_cq(const CreateShadowedCq& command, CstormCq& cq, Step& step);
void modify_shadowed_cq(const ModifyShadowedCq& command, CstormCq& cq, Step& step);

}  // namespace stormsim::microcode::i40iw_queues
