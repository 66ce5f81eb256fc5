#pragma once

// SYN cookies (RFC 4987 section 3.6): an initial sequence number that holds what the SYN said, and a keyed
// hash that shows that we made it.

#include "models/microcode/step.h"

namespace stormsim::microcode::everest_rings {

TcpSequence make_cookie(const CookieJar& jar, const TcpPath& path, const PeerSyn& syn, Step& step);

/// If the cookie is ours for this path and `syn.sequence`, fills in the options of `syn` but for timestamps.
/// An MSS below our own comes back rounded down.
bool open_cookie(const CookieJar& jar, const TcpPath& path, TcpSequence cookie, PeerSyn& syn);

}  // namespace stormsim::microcode::everest_rings
