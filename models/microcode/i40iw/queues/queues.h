#pragma once

#include "models/microcode/i40iw/queues/completions.h"
#include "models/microcode/i40iw/queues/event_queues.h"
#include "models/microcode/i40iw/queues/shared_queue.h"
#include "models/microcode/i40iw/queues/work_rings.h"
#include "models/microcode/qed/qed.h"

namespace stormsim::microcode::personality {

struct I40iwQueues : Qed {
    static constexpr QpPolicy kPolicy{.completes_each = true,
                                      .host_flushes = true,
                                      .host_terminates = true,
                                      .reports_steps = true,
                                      .polls_rings = true,
                                      .physical_key = true};

    static bool is_valid_ring(HostAddress base, u32 bytes) {
        return i40iw_queues::is_valid_ring(base, bytes);
    }
    static void open_ring(WorkRing& ring, bool is_receive) { i40iw_queues::open_ring(ring, is_receive); }
    static void ring_doorbell(WorkRing& ring, u32 /*doorbell*/) { i40iw_queues::expect_work(ring); }

    /// A Send's `remote_address` is the third word of its WQE, and its `key_order.bytes` the header. A UDA QP
    /// has bits of its own in both.
    template <u32 Capacity, class Request>
    static bool load(WorkRing& ring, Prefetch<Capacity>& prefetch, Request& request, Step& step) {
        return i40iw_queues::load(ring, prefetch, request, step);
    }

    template <u32 Capacity>
    static void advance(WorkRing& ring, Prefetch<Capacity>& prefetch) {
        i40iw_queues::advance(ring, prefetch);
    }

    static void copy_inline(const WorkRing& /*ring*/, const SendPrefetch& prefetch, u32 bytes, u64* payload,
                            Step& step) {
        i40iw_queues::copy_inline(prefetch, bytes, payload, step);
    }

    static void write_cqe(const CstormCq& cq, const Completion& completion, Step& step) {
        i40iw_queues::write_cqe(cq, completion, step);
    }

    using Qed::post_event;
    static void post_event(CstormFunction& function, const RaiseEvent& raised, Step& step) {
        i40iw_queues::post_event(function.i40iw, raised, step);
    }
};

// For the CQs and SRQs that only this personality creates.
using i40iw_queues::claim_polled_receive;
using i40iw_queues::complete_shadowed;
using i40iw_queues::polled_ring_arrived;

}  // namespace stormsim::microcode::personality
