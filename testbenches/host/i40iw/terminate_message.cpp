#include "testbenches/host/i40iw/terminate_message.h"

#include "models/wire/segment.h"

namespace stormsim::i40iw {
namespace {

/// Only its two control bytes, and zeros if the FPDU lacks them.
DdpHeader controls_of(std::span<const u8> fpdu) {
    return fpdu.size() < kMpaLengthBytes + 2
               ? DdpHeader{}
               : DdpHeader{.ddp_control = fpdu[kMpaLengthBytes], .rdmap_control = fpdu[kMpaLengthBytes + 1]};
}

u16 intel_code(EventCode event, std::span<const u8> fpdu) {
    using enum EventCode;
    const DdpHeader header = controls_of(fpdu);
    const bool is_write = !fpdu.empty() && header.opcode() == RdmapOpcode::Write;
    const bool invalidating = invalidates(header.opcode());
    switch (event) {
        case AmpUnallocatedStag: return is_write ? 0x1100 : 0x0100;
        case AmpBoundsViolation: return fpdu.empty() ? 0x0101 : 0x1101;
        case AmpBadPd: return is_write ? 0x1102 : (invalidating ? 0x0109 : 0x0103);
        case AmpInvalidStag: return 0x0100;
        case AmpBadStagKey:
        case AmpBadStagIndex: return invalidating ? 0x0209 : 0x0200;
        case AmpRightsViolation:
        case AmpInvalidateNoRemoteAccessRights:
        case PrivOperationDenied: return 0x0102;
        case AmpToWrap: return 0x0104;
        case LlpReceivedMpaCrcError: return 0x2302;
        case LlpSegmentTooLarge:
        case LlpSegmentTooSmall:
        case LceQpCatastrophic:
        case DdpNoLBit: return 0x1000;
        case AmpBadQp:
        case DdpUbeInvalidQn: return 0x1201;
        case DdpUbeInvalidMsnNoBufferAvailable: return 0x1202;
        case DdpInvalidMsnGapInMsn: return 0x1203;
        case DdpUbeInvalidMo: return 0x1204;
        case DdpUbeDdpMessageTooLongForAvailableBuffer: return 0x1205;
        case DdpUbeInvalidDdpVersion: return header.tagged() ? 0x1104 : 0x1206;
        case RdmapRoeInvalidRdmapVersion: return 0x0205;
        case RdmapRoeUnexpectedOpcode: return 0x0206;
        default: return 0x02ff;
    }
}

}  // namespace

std::span<const u8> fpdu_in(std::span<const u8> frame) {
    const ParsedSegment segment = parse_segment(frame);
    return segment.verdict == SegmentVerdict::Tcp
               ? frame.subspan(segment.payload_offset, segment.payload_bytes)
               : std::span<const u8>{};
}

TerminateCode intel_terminate_code(EventCode event, std::span<const u8> fpdu) {
    return TerminateCode{intel_code(event, fpdu)};
}

std::vector<u8> terminate_payload(TerminateCode code, std::span<const u8> fpdu) {
    const DdpHeader header = controls_of(fpdu);
    u32 quoted = 0;
    u8 follows = 0;
    if (fpdu.size() >= kMpaLengthBytes + header.bytes()) {
        quoted = kMpaLengthBytes + header.bytes();
        follows = kTerminateHasLength | kTerminateHasDdpHeader;
    }
    if (quoted > 0 && !header.tagged() && header.opcode() == RdmapOpcode::ReadRequest &&
        fpdu.size() >= quoted + kReadRequestBytes) {
        quoted += kReadRequestBytes;
        follows |= kTerminateHasReadRequest;
    }
    const std::array<u8, 4> control{static_cast<u8>(raw(code) >> 8U), static_cast<u8>(raw(code)), follows, 0};
    std::vector<u8> payload(control.size() + quoted);
    std::ranges::copy(fpdu.first(quoted), std::ranges::copy(control, payload.begin()).out);
    return payload;
}

}  // namespace stormsim::i40iw
