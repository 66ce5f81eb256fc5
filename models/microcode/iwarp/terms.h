#pragma once

#include "models/microcode/step.h"

namespace stormsim::microcode::iwarp {

/// For a connection with this MSS, in bytes. RFC 5681 section 3.1 gives the default.
constexpr u32 initial_window(const TcpSettings& settings, u32 mss) {
    return mss * (settings.initial_window != 0 ? settings.initial_window
                  : mss > 2190                 ? 2
                                               : (mss > 1095 ? 3 : 4));
}

constexpr TcpTerms terms_of(const OffloadSettings& settings) {
    const TcpSettings& tcp = settings.tcp;
    const u32 mss = tcp.mss - (tcp.timestamps ? kTimestampOptionBytes : 0);
    return {.initial_window = initial_window(tcp, mss),
            .mss = static_cast<u16>(mss),
            .announced_mss = tcp.mss,
            .send_scale = tcp.window_scale ? settings.send_scale : u8{0},
            .receive_scale = tcp.window_scale ? settings.receive_scale : u8{0},
            .scaled = tcp.window_scale,
            .timestamps = tcp.timestamps,
            .sack = tcp.sack,
            .nagle = tcp.nagle};
}

/// The number of the last marker at or before `sequence`, if markers lie at `offset` modulo their interval.
constexpr TcpSequence marker_before(TcpSequence sequence, u32 offset) {
    return sequence - (raw(sequence) - offset) % kMarkerInterval;
}

}  // namespace stormsim::microcode::iwarp
