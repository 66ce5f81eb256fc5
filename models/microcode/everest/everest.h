#pragma once

// Everest's side of personality.h, which describes these.

#include "models/microcode/work_ring.h"

namespace stormsim::microcode::everest_rings {

bool is_valid_ring(HostAddress base, u32 bytes);
bool load(WorkRing& ring, SendPrefetch& prefetch, SendRequest& request, Step& step);
bool load(WorkRing& ring, ReceivePrefetch& prefetch, ReceiveRequest& request, Step& step);
void copy_inline(const SendPrefetch& prefetch, u32 bytes, u64* payload, Step& step);

void write_cqe(const CstormCq& cq, const Completion& completion, Step& step);

void fetch_command(const XstormFunction& function, Step& step);
bool continue_command(XstormFunction& function, const HostData& reply, Step& step);

void post_event(CstormFunction& function, const CommandDone& done, Step& step);
void post_event(CstormFunction& function, const NotifyCq& notification, Step& step);
void post_event(CstormFunction& function, const RaiseEvent& raised, Step& step);
void post_frame(CstormFunction& function, const RawFrame& frame, u32 slot, Step& step);
void post_terminate(CstormFunction& function, const TerminateArrived& terminate, Step& step);

void init_event_pages(const InitEventPages& command, CstormFunction& function, Step& step);
void event_page_arrived(const HostData& reply, CstormFunction& function, Step& step);
void set_cookie_jar(const SetCookieJar& command, CstormFunction& function, Step& step);

}  // namespace stormsim::microcode::everest_rings
