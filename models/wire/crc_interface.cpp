#include "models/wire/crc_interface.h"

#include "models/context/describe.h"
#include "models/wire/checksums.h"

namespace stormsim {
namespace {

// Any bytes that are followed by their own CRC have this CRC.
constexpr u32 kIcrcResidue = 0x2144df1c;
constexpr u32 kCrc32cResidue = 0x48674bc7;
/// That of the eight bytes of ones alone. The first four cancel the initial value, and are their own CRC.
constexpr u32 kIcrcOfNothing = kIcrcResidue;

}  // namespace

CrcResult crc_result(const CrcRequest& request, std::span<const u8> frame) {
    const auto before_stop = frame.first(lesser<std::size_t>(request.stop, frame.size()));
    const auto covered = before_stop.subspan(lesser<std::size_t>(request.start, before_stop.size()));
    const bool is_icrc = request.kind == CrcKind::Icrc;
    CrcResult result{.crc = kIcrcOfNothing};
    if (!is_icrc) {
        result.crc = crc32c(covered);
    } else if (!covered.empty()) {
        result.crc = invariant_crc(covered);
    }
    result.good = result.crc == (is_icrc ? kIcrcResidue : kCrc32cResidue) ? 1 : 0;
    return result;
}

const Interface& crc_interface() {
    // A replayed frame can be of any length.
    constexpr u32 kMostFrameBytes = 1U << 31U;
    static const Interface kInterface{
        .name = "crc",
        .channels = {{"frame", Flow::In, describe<CrcRequest>(), Framing::Keep, kMostFrameBytes, "crc.width"},
                     {"result", Flow::Out, describe<CrcResult>()}},
        .settings = {"crc.width"},
        .constants = {{"KindIcrc", raw(CrcKind::Icrc)}, {"KindCrc32c", raw(CrcKind::Crc32c)}}};
    return kInterface;
}

}  // namespace stormsim
