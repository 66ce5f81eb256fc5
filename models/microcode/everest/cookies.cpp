#include "models/microcode/everest/cookies.h"

namespace stormsim::microcode::everest_rings {
namespace {

// The low bits of a cookie. The hash has the other 22.
constexpr u32 kMssMask = 0xf;
constexpr u32 kScaleShift = 4;
constexpr u32 kNoScale = 0xf;
constexpr u32 kSackBit = 1U << 8U;
constexpr u32 kSeedShift = 9;
constexpr u32 kTermsMask = (1U << 10U) - 1;

/// Those of common MTUs, over IPv6 and IPv4. The code after the last stands for "no less than ours".
constexpr u16 kCookieMsses[kMssMask] = {64,   128,  256,  536,  960,  1220, 1360, 1400,
                                        1440, 1460, 2000, 4036, 4160, 8940, 8960};

u32 own_mss(const CookieJar& jar, const TcpPath& path) { return jar.mtu - (is_ipv4(path.local) ? 40U : 60U); }

/// It spreads every bit, but is not cryptographic.
u32 cookie_hash(const CookieJar& jar, const TcpPath& path, TcpSequence sequence, u32 terms) {
    const u64 seed = jar.seeds[(terms >> kSeedShift) & 1U];
    const u64 words[] = {path.local.high,
                         path.local.low,
                         path.remote.high,
                         path.remote.low,
                         u64{raw(sequence)} << 32U | u32{path.local_port} << 16U | path.remote_port,
                         seed ^ terms};
    auto hash = static_cast<u32>(seed);
    const auto stir = [&](u32 word) {
        hash = (hash ^ word) * 0x9e3779b1U;
        hash ^= hash >> 15U;
    };
    for (const u64 word : words) {
        stir(static_cast<u32>(word));
        stir(static_cast<u32>(word >> 32U));
    }
    return hash & ~kTermsMask;
}

}  // namespace

TcpSequence make_cookie(const CookieJar& jar, const TcpPath& path, const PeerSyn& syn, Step& step) {
    // RFC 9293 section 3.7.1 gives the MSS of a SYN that names none.
    const u32 mss = syn.mss != 0 ? syn.mss : is_ipv4(path.local) ? 536 : 1220;
    u32 terms = kMssMask;
    if (mss < own_mss(jar, path)) {
        do {
            step.looped();
        } while (--terms > 0 && kCookieMsses[terms] > mss);
    }
    terms |= (syn.has_window_scale ? lesser(syn.window_scale, kLargestWindowScale) : kNoScale) << kScaleShift;
    terms |= (syn.sack_permitted ? kSackBit : 0) | u32{jar.current} << kSeedShift;
    return TcpSequence{cookie_hash(jar, path, syn.sequence, terms) | terms};
}

bool open_cookie(const CookieJar& jar, const TcpPath& path, TcpSequence cookie, PeerSyn& syn) {
    const u32 terms = raw(cookie) & kTermsMask;
    if (!jar.seeded || raw(cookie) != (cookie_hash(jar, path, syn.sequence, terms) | terms)) {
        return false;
    }
    const u32 mss = terms & kMssMask;
    const u32 scale = (terms >> kScaleShift) & kNoScale;
    syn.mss = mss == kMssMask ? static_cast<u16>(own_mss(jar, path)) : kCookieMsses[mss];
    syn.has_window_scale = scale != kNoScale;
    syn.window_scale = static_cast<u8>(syn.has_window_scale ? scale : 0);
    syn.sack_permitted = (terms & kSackBit) != 0;
    return true;
}

}  // namespace stormsim::microcode::everest_rings
