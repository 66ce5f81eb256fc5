#pragma once

#include "models/microcode/step.h"

namespace stormsim::microcode::qed_rings {

inline WorkRing make_ring(Personality personality, HostAddress base, u32 bytes) {
    return {.base = base, .bytes = bytes, .personality = personality};
}

/// The code of the Terminate for `cause`, where the personality may have its own.
constexpr TerminateCode terminate_code(Personality /*personality*/, Cause cause) {
    return facts_of(cause).terminate_code;
}

bool is_valid_ring(HostAddress base, u32 bytes);

inline void ring_doorbell(WorkRing& ring, u32 doorbell) { ring.doorbell = static_cast<u16>(doorbell); }

/// How many requests the host has posted from the current one on.
inline u32 posted(const WorkRing& ring) { return static_cast<u16>(ring.doorbell - ring.number); }

/// Decodes the current request, which must have been posted. If it returns false, the reply goes to
/// `accept`, and it must be called again.
bool load(WorkRing& ring, SendPrefetch& prefetch, SendRequest& request, Step& step);
bool load(WorkRing& ring, ReceivePrefetch& prefetch, ReceiveRequest& request, Step& step);

template <u32 Capacity>
void accept(Prefetch<Capacity>& prefetch, const HostData& reply, Step& step) {
    copy_words(prefetch.words, reply.words, reply.bytes / 8, step);
    prefetch.offset = 0;
    prefetch.bytes = static_cast<u16>(reply.bytes);
    prefetch.failed = reply.bytes == 0;
}

/// Copies the loaded request's inline data, with zeros up to a multiple of eight bytes.
void copy_inline(const WorkRing& ring, const SendPrefetch& prefetch, u32 bytes, u64* payload, Step& step);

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

}  // namespace stormsim::microcode::qed_rings
