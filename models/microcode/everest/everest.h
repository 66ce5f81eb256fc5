#pragma once

// Everest's answers to what qed/qed.h describes.

#include "models/hsi/everest/causes.h"
#include "models/microcode/qed/qed.h"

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

namespace stormsim::microcode::personality {

struct Everest : Qed {
    static constexpr TerminateCode terminate_code(Cause cause) {
        return everest::verdict_on(cause).terminate_code;
    }

    static constexpr auto& is_valid_ring = everest_rings::is_valid_ring;

    template <u32 Capacity, class Request>
    static bool load(WorkRing& ring, Prefetch<Capacity>& prefetch, Request& request, Step& step) {
        return everest_rings::load(ring, prefetch, request, step);
    }

    static void copy_inline(const WorkRing& /*ring*/, const SendPrefetch& prefetch, u32 bytes, u64* payload,
                            Step& step) {
        everest_rings::copy_inline(prefetch, bytes, payload, step);
    }

    static constexpr auto& write_cqe = everest_rings::write_cqe;
    static constexpr auto& fetch_command = everest_rings::fetch_command;

    using Qed::continue_command;
    static bool continue_command(XstormFunction& function, const HostData& reply, Step& step) {
        return everest_rings::continue_command(function, reply, step);
    }

    template <class Entry>
    static void post_event(CstormFunction& function, const Entry& entry, Step& step) {
        everest_rings::post_event(function, entry, step);
    }

    static constexpr auto& post_frame = everest_rings::post_frame;
    static constexpr auto& post_terminate = everest_rings::post_terminate;
};

}  // namespace stormsim::microcode::personality
