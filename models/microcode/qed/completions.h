#pragma once

// qed.h describes these.

#include "models/microcode/step.h"

namespace stormsim::microcode::qed_rings {

void write_cqe(const CstormCq& cq, const Completion& completion, Step& step);

void post_event(CstormFunction& function, const CommandDone& done, Step& step);
void post_event(CstormFunction& function, const RaiseEvent& raised, Step& step);
void post_event(CstormFunction& function, const NotifyCq& notification, Step& step);
void post_terminate(CstormFunction& function, const TerminateArrived& terminate, Step& step);

}  // namespace stormsim::microcode::qed_rings
