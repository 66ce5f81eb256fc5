#pragma once

// The seam between transport and host interface. Transport code asks for "the next request" and reports
// neutral statuses through `personality::`; it knows no ring format and no vendor code. Each ring, CQ and
// function says which personality it has, and choosing costs a load and a branch.

#include "models/hsi/everest/causes.h"
#include "models/microcode/everest/everest.h"
#include "models/microcode/qed/completions.h"
#include "models/microcode/qed/control_ring.h"
#include "models/microcode/qed/work_rings.h"

namespace stormsim::microcode::personality {

[[gnu::always_inline]] inline bool is_everest(Personality personality, Step& step) {
    if (personality != Personality::Everest) [[likely]] {
        return false;
    }
    step.took(Branch::OtherPersonality);
    return true;
}

/// The personality's own code for the Terminate that `cause` brings, or else the RFCs'.
constexpr TerminateCode terminate_code(Personality personality, Cause cause) {
    return personality == Personality::Everest ? everest::verdict_on(cause).terminate_code
                                               : facts_of(cause).terminate_code;
}

// Work rings

using work_ring::accept;
using work_ring::advance;
using work_ring::make_ring;
using work_ring::posted;
using work_ring::ring_doorbell;
using work_ring::seek;

inline bool is_valid_ring(Personality personality, HostAddress base, u32 bytes) {
    return personality == Personality::Everest ? everest_rings::is_valid_ring(base, bytes)
                                               : qed_rings::is_valid_ring(base, bytes);
}

/// Decodes the current request, which must have been posted. If it returns false, the reply goes to
/// `accept`, and it must be called again.
template <u32 Capacity, class Request>
bool load(WorkRing& ring, Prefetch<Capacity>& prefetch, Request& request, Step& step) {
    return is_everest(ring.personality, step) ? everest_rings::load(ring, prefetch, request, step)
                                              : qed_rings::load(ring, prefetch, request, step);
}

/// Copies the loaded request's inline data, with zeros up to a multiple of eight bytes.
inline void copy_inline(const WorkRing& ring, const SendPrefetch& prefetch, u32 bytes, u64* payload,
                        Step& step) {
    is_everest(ring.personality, step) ? everest_rings::copy_inline(prefetch, bytes, payload, step)
                                       : qed_rings::copy_inline(ring, prefetch, bytes, payload, step);
}

/// Emits one WriteHost, into the CQ's current slot.
inline void write_cqe(const CstormCq& cq, const Completion& completion, Step& step) {
    is_everest(cq.personality, step) ? everest_rings::write_cqe(cq, completion, step)
                                     : qed_rings::write_cqe(cq, completion, step);
}

// Commands

/// Reads the command at the function's consumer. The reply goes to `continue_command`.
inline void fetch_command(const XstormFunction& function, Step& step) {
    is_everest(function.personality, step) ? everest_rings::fetch_command(function, step)
                                           : qed_rings::fetch_command(function, step);
}

/// True once the command has been started or refused; otherwise another reply will come.
inline bool continue_command(XstormFunction& function, const HostData& reply, Step& step) {
    return is_everest(function.personality, step) ? everest_rings::continue_command(function, reply, step)
                                                  : qed_rings::continue_command(function, reply, step);
}

// Events. Each of these emits at most two WriteHost, and may ask for the address of a page of events.

/// `Entry` is CommandDone, RaiseEvent or NotifyCq.
template <class Entry>
void post_event(CstormFunction& function, const Entry& entry, Step& step) {
    is_everest(function.personality, step) ? everest_rings::post_event(function, entry, step)
                                           : qed_rings::post_event(function, entry, step);
}

/// Announces a frame that has been put in this slot of the raw queue.
inline void post_frame(CstormFunction& function, const RawFrame& frame, u32 slot, Step& step) {
    is_everest(function.personality, step)
        ? everest_rings::post_frame(function, frame, slot, step)
        : qed_rings::post_event(
              function, RaiseEvent{.handle = slot, .event = AsyncEvent::RawFrame, .detail = frame.bytes},
              step);
}

inline void post_terminate(CstormFunction& function, const TerminateArrived& terminate, Step& step) {
    is_everest(function.personality, step) ? everest_rings::post_terminate(function, terminate, step)
                                           : qed_rings::post_terminate(function, terminate, step);
}

// Cstorm's handlers for messages that only one personality sends

using everest_rings::event_page_arrived;
using everest_rings::init_event_pages;
using everest_rings::set_cookie_jar;

}  // namespace stormsim::microcode::personality
