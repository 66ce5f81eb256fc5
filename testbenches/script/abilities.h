#pragma once

#include "models/hsi/verbs.h"

namespace stormsim::script {

/// What a script may ask of a node.
struct Abilities {
    const char* name;
    u32 sges;
    u32 inline_bytes;
    bool reads_invalidate;
    bool shares_receives;
    bool offloads;  ///< Its host opens connections, and can reload them
};

constexpr Abilities abilities_of(Protocol protocol, Personality personality) {
    constexpr Abilities kWithIwarp[] = {{"qed", kMostSges, kMostIwarpInlineBytes, false, true, false},
                                        {"everest", kMostSges, kMostIwarpInlineBytes, true, true, false},
                                        {"i40iw", 3, 48, true, true, true},
                                        {"nes", kMostSges, 64, true, false, true}};
    return protocol == Protocol::Iwarp ? kWithIwarp[raw(personality)]
                                       : Abilities{"qed", kMostSges, kMostInlineBytes, false, true, false};
}

}  // namespace stormsim::script
