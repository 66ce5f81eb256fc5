#pragma once

// What the work rings of qed and Everest have in common: doorbells that count requests, and no valid bit.

#include "models/microcode/step.h"

namespace stormsim::microcode::work_ring {

inline WorkRing make_ring(Personality personality, HostAddress base, u32 bytes) {
    return {.base = base, .bytes = bytes, .personality = personality};
}

inline void ring_doorbell(WorkRing& ring, u32 doorbell) { ring.doorbell = static_cast<u16>(doorbell); }

/// How many requests the host has posted from the current one on.
inline u32 posted(const WorkRing& ring) { return static_cast<u16>(ring.doorbell - ring.number); }

/// Reads the WQEs that are posted. Doorbells count requests and not bytes, so their size is a guess.
template <u32 Capacity>
void fetch(const WorkRing& ring, Prefetch<Capacity>& prefetch, u32 least_bytes, Step& step) {
    const u32 each = ring.wqe_bytes > least_bytes ? ring.wqe_bytes : least_bytes;
    const u32 bytes = lesser(posted(ring) * each, lesser(ring.bytes, Capacity));
    const u32 before_end = lesser(bytes, ring.bytes - ring.position);
    prefetch.requests = static_cast<u16>(posted(ring));
    step.send(ReadHost{ring.base + ring.position, ring.base, before_end, bytes - before_end});
}

template <u32 Capacity>
void accept(Prefetch<Capacity>& prefetch, const HostData& reply, Step& step) {
    copy_words(prefetch.words, reply.words, reply.bytes / 8, step);
    prefetch.offset = 0;
    prefetch.bytes = static_cast<u16>(reply.bytes);
    prefetch.failed = reply.bytes == 0;
}

/// How much of the current WQE is at hand.
template <u32 Capacity>
u32 available(const Prefetch<Capacity>& prefetch) {
    return prefetch.requests == 0 ? 0 : u32{prefetch.bytes} - prefetch.offset;
}

template <class Request>
bool finish_loading(Request& request, Cause cause, Step& step) {
    step.took(Branch::Decoded);
    request.cause = cause;
    request.fault = status_of(cause);
    request.loaded = true;
    return true;
}

/// Moves on from a loaded request.
template <u32 Capacity>
void advance(WorkRing& ring, Prefetch<Capacity>& prefetch) {
    ++ring.number;
    ring.position += ring.wqe_bytes;
    if (ring.position >= ring.bytes) {
        ring.position -= ring.bytes;
    }
    prefetch.offset = static_cast<u16>(prefetch.offset + ring.wqe_bytes);
    --prefetch.requests;
}

/// Returns to an earlier request, given its number and what `ring.position` was then.
inline void seek(WorkRing& ring, SendPrefetch& prefetch, u32 number, u32 position) {
    ring.number = number;
    ring.position = position;
    prefetch.requests = 0;
}

}  // namespace stormsim::microcode::work_ring
