#pragma once

// Everest's side of personality.h, which describes these.

#include "models/microcode/work_ring.h"

namespace stormsim::microcode::everest_rings {

bool is_valid_ring(HostAddress base, u32 bytes);
bool load(WorkRing& ring, SendPrefetch& prefetch, SendRequest& request, Step& step);
bool load(WorkRing& ring, ReceivePrefetch& prefetch, ReceiveRequest& request, Step& step);
void copy_inline(const SendPrefetch& prefetch, u32 bytes, u64* payload, Step& step);

void write_cqe(const CstormCq& cq, const Completion& completion, Step& step);

}  // namespace stormsim::microcode::everest_rings
