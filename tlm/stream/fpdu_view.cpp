#include "tlm/stream/fpdu_view.h"

#include <algorithm>
#include <cstring>

#include "models/wire/mpa.h"

namespace stormsim {

CrcRequest request_to_check(u32 offset, u32 bytes, MpaFraming framing) {
    return {.start = offset, .stop = offset + (framing.crc ? bytes : 0), .kind = CrcKind::Crc32c};
}

ShownFpdu show_fpdu(Frame& frame, MpaFraming framing, bool crc_is_right, FpduView& view) {
    const bool markers_are_right = !framing.markers || strip_markers(frame.segment, framing, frame.plain);
    const std::span<u8> plain = framing.markers ? std::span(frame.plain) : frame.segment;
    const DdpHeader& header = view.header = read_ddp_header(plain);
    frame.payload = header.payload_bytes() == 0
                        ? std::span<u8>{}
                        : plain.subspan(payload_offset(header), header.payload_bytes());
    // RFC 5044 section 8: a marker is known to be wrong only if the CRC is right.
    const FpduVerdict verdict = framing.crc && !crc_is_right ? FpduVerdict::BadCrc
                                : markers_are_right          ? FpduVerdict::Good
                                                             : FpduVerdict::BadMarker;
    if (header.tagged() || header.queue == DdpQueue::Send) {
        return {verdict, sizeof view.header};
    }
    std::memset(view.words, 0, sizeof view.words);
    std::ranges::copy(frame.payload.first(std::min<std::size_t>(frame.payload.size(), kMostTerminateBytes)),
                      reinterpret_cast<u8*>(view.words));
    return {verdict, sizeof view};
}

}  // namespace stormsim
