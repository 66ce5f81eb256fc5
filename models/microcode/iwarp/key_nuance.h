#pragma once

#include "models/microcode/protection.h"

namespace stormsim::microcode::iwarp {

/// What more can be said of a violation than its kind.
inline Nuance nuance_of(Violation violation, const Translation& translation, const ObjectId& qp) {
    const KeyContext& region = translation.region;
    if (violation == Violation::Pd) {
        return region.bound && region.owner != window_owner(qp) ? Nuance::KeyOfOtherQp : Nuance::None;
    }
    if (violation != Violation::Key) {
        return Nuance::None;
    }
    if (translation.key == Key{}) {
        return Nuance::KeyZero;
    }
    if (region.kind == KeyKind::Free || index_of(region.key) != index_of(translation.key)) {
        return index_of(translation.key) >= kMostKeys ? Nuance::KeyIndex : Nuance::KeyFree;
    }
    return (region.valid || region.bound) && region.key != translation.key ? Nuance::KeyTag
                                                                           : Nuance::KeyInvalid;
}

}  // namespace stormsim::microcode::iwarp
