#pragma once

#include "tlm/config/chip_config.h"
#include "tlm/config/link_config.h"

namespace stormsim {

/// What can still reach an RX buffer after it decides to pause the peer: a round trip of the link and both
/// MACs, the frame that crossed the threshold, the one that delays our pause frame, and the peer's last.
inline Bytes pause_headroom(const MacConfig& mac, const LinkConfig& link) {
    constexpr Bytes kFraming = 38_B;
    constexpr Bytes kPauseFrame = 84_B;
    const double in_flight =
        in_seconds(2 * (link.delay + mac.latency)) * static_cast<double>(link.rate.count()) / 8;
    return Bytes(static_cast<u64>(in_flight)) + (link.mtu + kFraming) * 3 + kPauseFrame;
}

}  // namespace stormsim
