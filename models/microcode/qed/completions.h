#pragma once

#include "models/microcode/step.h"

namespace stormsim::microcode::qed_rings {

// Each of these emits one WriteHost.

/// Writes into the CQ's current slot.
void write_cqe(const CstormCq& cq, const Completion& completion, Step& step);

// These write at the ring's producer.
void write_event(const EventRing& ring, const CommandDone& done, Step& step);
void write_event(const EventRing& ring, const RaiseEvent& raised, Step& step);
void write_event(const EventRing& ring, const NotifyCq& notification, Step& step);

/// Tells the host how far the rings have got, and interrupts it.
void write_status(const CstormFunction& function, Step& step);

}  // namespace stormsim::microcode::qed_rings
