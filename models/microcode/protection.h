#pragma once

// The one check of key, bounds, rights and PD, and the translation that follows it. Ustorm and Xstorm
// both use it.

#include "models/microcode/step.h"

namespace stormsim::microcode {

constexpr bool permits(const KeyContext& region, const Sge& sge, PdNumber pd, Access needed) {
    // Written without adding to an address, which could wrap.
    return region.valid && region.key == sge.key && region.pd == pd && allows(region.access, needed) &&
           sge.address >= region.address && sge.bytes <= region.bytes &&
           raw(sge.address) - raw(region.address) <= region.bytes - sge.bytes;
}

/// Who wants to use memory, and how.
struct Claim {
    PdNumber pd;
    Access needed;
    bool may_wait = true;  ///< If not, Waiting means that something is missing and was not asked for
};

/// Checks the whole of one SGE. While Waiting, the reply goes to `accept`.
Progress check(Translation& translation, const Sge& sge, Claim claim, Step& step);

/// Translates `bytes` at `offset` into a list of SGEs that is at least so long, checking each SGE that it
/// touches. After Waiting, give the reply to `accept` and call again. `gathering` is left for `take`;
/// if it is full, it may hold fewer bytes than were asked for.
Progress gather(Gathering& gathering, Translation& translation, const Sge* sges, u32 offset, u32 bytes,
                Claim claim, Step& step);

/// Why `check` or `gather` has just refused one of so many SGEs.
Violation violation(const Translation& translation, const Sge* sges, u32 count, Claim claim, Step& step);

/// Needed before gathering from the middle of another message than the last.
inline void lose_place(Translation& translation) { translation.cursor.left = 0; }

/// Copies the fragments out, and leaves `gathering` empty for the next packet.
inline void take(Gathering& gathering, Fragment* fragments) {
    for (u32 index = 0; index < gathering.count; ++index) {
        fragments[index] = gathering.fragments[index];
    }
    gathering.count = gathering.bytes = 0;
}

void accept(Translation& translation, const KeySnapshot& reply);
void accept(Translation& translation, const HmcData& reply, Step& step);

}  // namespace stormsim::microcode
