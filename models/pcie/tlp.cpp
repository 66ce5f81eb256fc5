#include "models/pcie/tlp.h"

#include <array>
#include <bit>
#include <cmath>

namespace stormsim {
namespace {

struct Generation {
    double transfers_per_second;
    double coding;
    u32 internal_delay;  ///< In symbol times
};

const Generation& generation(u32 gen) {
    static constexpr std::array<Generation, 5> kGenerations{{
        {2.5e9, 8.0 / 10, 19},
        {5e9, 8.0 / 10, 70},
        {8e9, 128.0 / 130, 115},
        {16e9, 128.0 / 130, 115},
        {32e9, 128.0 / 130, 115},
    }};
    return kGenerations.at(gen - 1);
}

/// The specification's AckFactor, in tenths: how many of the largest TLPs one ACK may cover.
u32 ack_factor_tenths(u32 lanes, Bytes mps) {
    if (mps > 256_B) {
        return lanes <= 8 ? 10 : 20;
    }
    if (lanes <= 4) {
        return 14;
    }
    return lanes == 8 ? 25 : 30;
}

BitRate rate_for_tlps(u32 gen, u32 lanes, Bytes mps) {
    constexpr double kDllpBytes = 8;
    constexpr double kSkipShare = 4.0 / 1538;
    const double raw_rate = lanes * generation(gen).transfers_per_second * generation(gen).coding;
    const double dllp_share = kDllpBytes / ack_interval(gen, lanes, mps);
    return BitRate(std::llround(raw_rate * (1 - 2 * dllp_share - kSkipShare)));
}

}  // namespace

u32 ack_interval(u32 gen, u32 lanes, Bytes mps) {
    constexpr u32 kLargestOverheadBytes = 28;
    const u32 tlp_bytes = static_cast<u32>(mps.count()) + kLargestOverheadBytes;
    return tlp_bytes * ack_factor_tenths(lanes, mps) / (10 * lanes) + generation(gen).internal_delay;
}

TlpArithmetic::TlpArithmetic(u32 gen, u32 lanes, Bytes mps, Bytes mrrs)
    : tlp_rate_(rate_for_tlps(gen, lanes, mps)),
      byte_time_((Bytes(u64{1} << kFractionBits) / tlp_rate_).count()),
      mps_log2_(std::countr_zero(mps.count())),
      mrrs_log2_(std::countr_zero(mrrs.count())) {}

}  // namespace stormsim
