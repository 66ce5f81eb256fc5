#pragma once

// A function's CEQs and its AEQ.

#include "models/microcode/step.h"

namespace stormsim::microcode::i40iw_queues {

void post_event(I40iwEventQueues& queues, const RaiseEvent& raised, Step& step);

void notify_ceq(const NotifyCeq& notification, CstormFunction& function, Step& step);
void events_returned(const EventsReturned& doorbell, CstormFunction& function, Step& step);
void create_event_queue(const CreateEventQueue& command, CstormFunction& function, Step& step);
void destroy_event_queue(const DestroyEventQueue& command, CstormFunction& function, Step& step);

}  // namespace stormsim::microcode::i40iw_queues
