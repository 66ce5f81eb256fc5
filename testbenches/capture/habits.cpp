#include "testbenches/capture/habits.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/wire/mpa.h"

namespace stormsim::capture {
namespace {

/// Bits to flip, by their byte's place in a stream. A copy that differs from the others still does
/// afterwards.
using Flips = std::map<Offset, u8>;

constexpr u32 kMsnAt = kMpaLengthBytes + 10;
constexpr u32 kUntaggedPayloadAt = kMpaLengthBytes + kUntaggedHeaderBytes;

void limit_reads(const Transcript& sender, Flips& flips, Findings& findings) {
    if (!sender.startup ||
        std::max(sender.startup->inbound_reads, sender.startup->outbound_reads) <= kMostReads) {
        return;
    }
    findings.warn(sender.stream.frame_at(0),
                  fmt::format("IRD or ORD is above the model's {0}, and was replayed as {0}", kMostReads));
    Offset at = kStartupHeaderBytes;
    for (const u32 limit : {sender.startup->inbound_reads, sender.startup->outbound_reads}) {
        const u32 change = limit ^ std::min(limit, kMostReads);
        flips[at++] = static_cast<u8>(change >> 8U);
        flips[at++] = static_cast<u8>(change);
    }
}

/// Only the response can show it.
bool has_little_endian_reads(const Messages& requester, const Messages& responder) {
    if (requester.reads.empty() || responder.responses.empty()) {
        return false;
    }
    const ReadRequest request = requester.requests[requester.reads[0]].read_request();
    const Message& response = responder.responses[0];
    return request.bytes != response.payload.size() &&
           __builtin_bswap32(request.bytes) == response.payload.size() &&
           __builtin_bswap32(raw(request.sink_key)) == raw(response.header.key) &&
           __builtin_bswap64(request.sink_offset) == raw(response.header.tagged_offset);
}

void translate_reads_and_msns(const Messages& messages, Flips& flips) {
    std::array<u32, 2> counts{};  // Of Sends and of Read Requests
    for (const Fpdu& fpdu : messages.fpdus) {
        const bool is_read = fpdu.header.opcode() == RdmapOpcode::ReadRequest;
        if (!is_read && !is_send(fpdu.header.opcode())) {
            continue;
        }
        const auto flip = [&](u32 at, u32 bits) {
            flips[fpdu.start + messages.framing_at(fpdu.start).with_markers(at + 1) - 1] =
                static_cast<u8>(bits);
        };
        const u32 change = fpdu.header.msn ^ (fpdu.header.msn - counts[is_read ? 0 : 1]);
        for (u32 byte = 0; byte < 4; ++byte) {
            flip(kMsnAt + byte, change >> (24 - 8 * byte));
        }
        counts[is_read ? 1 : 0] += fpdu.header.last() ? 1 : 0;
        if (is_read) {
            const std::span<const u8> fields = messages.payload_of(fpdu);
            u32 field = 0;
            for (const u32 width : {4, 8, 4, 4, 8}) {
                for (u32 byte = 0; byte < width; ++byte) {
                    flip(kUntaggedPayloadAt + field + byte,
                         fields[field + byte] ^ fields[field + width - 1 - byte]);
                }
                field += width;
            }
        }
    }
}

}  // namespace

bool translate_habits(Recording& recording, Findings& findings) {
    std::array<Flips, 2> flips;
    for (const u32 end : kEnds) {
        const Transcript& sender = recording.ends[end];
        limit_reads(sender, flips[end], findings);
        if (has_little_endian_reads(sender.messages, recording.ends[other(end)].messages) &&
            !recording.framing(end).crc) {
            findings.warn(
                sender.frame_of(sender.messages.requests[sender.messages.reads[0]]),
                "Read Requests have little-endian fields and share their MSNs with Sends, against RFC "
                "5040 and 5041; they were replayed in the RFCs' form");
            translate_reads_and_msns(sender.messages, flips[end]);
        }
    }
    for (RecordedSegment& segment : recording.connection.segments) {
        const Flips& own = flips[segment.from];
        for (auto each = own.lower_bound(segment.offset); each != own.end() && each->first < segment.end();
             ++each) {
            segment.payload[each->first - segment.offset] ^= each->second;
        }
    }
    return !flips[kInitiator].empty() || !flips[kResponder].empty();
}

// siw swaps the nibbles of the first byte, and has the flags in the low bits of the third, in reverse.
Complaint read_complaint(const Message& terminate) {
    constexpr u8 kDefined[] = {0x00, 0x01, 0x02, 0x10, 0x11, 0x12, 0x20};
    const std::span<const u8> bytes = terminate.payload;
    const auto swapped = static_cast<u8>((bytes[0] << 4U) | (bytes[0] >> 4U));
    const bool is_low_mpa_code = bytes[0] == 0x02 && bytes[1] > 0 && bytes[1] < 5;
    Complaint complaint{.in_siw_layout =
                            bytes[2] != 0 ? bytes[2] < 8
                                          : is_low_mpa_code || (std::ranges::count(kDefined, bytes[0]) == 0 &&
                                                                std::ranges::count(kDefined, swapped) > 0)};
    const bool siw = complaint.in_siw_layout;
    complaint.code = TerminateCode{static_cast<u16>(((siw ? swapped : bytes[0]) << 8U) | bytes[1])};

    std::span<const u8> rest = bytes.subspan(4);
    if ((bytes[2] & (siw ? 0x02 : kTerminateHasDdpHeader)) != 0 &&
        rest.size() >= kMpaLengthBytes + kTaggedHeaderBytes) {
        // The length that comes with the header may be unset, and siw's leaves the header out.
        std::array<u8, fpdu_bytes(kUntaggedHeaderBytes)> plain{0, kUntaggedHeaderBytes};
        std::ranges::copy(
            rest.first(std::min<std::size_t>(rest.size(), kUntaggedPayloadAt)).subspan(kMpaLengthBytes),
            plain.begin() + kMpaLengthBytes);
        const DdpHeader& header = complaint.quoted_header.emplace(read_ddp_header(plain));
        complaint.quoted_ulpdu_bytes = (rest[0] << 8U) + rest[1] + (siw ? header.bytes() : 0);
        rest = rest.subspan(std::min<std::size_t>(rest.size(), payload_offset(header)));
    }
    if ((bytes[2] & (siw ? 0x04 : kTerminateHasReadRequest)) != 0 && rest.size() >= kReadRequestBytes) {
        complaint.quoted_read_request.assign(rest.begin(), rest.begin() + kReadRequestBytes);
    }
    return complaint;
}

std::string describe(TerminateCode code) {
    // RFC 5040 section 4.8, RFC 5041 section 7.2, RFC 5044 section 8 and RFC 6581 section 8.
    static const std::map<u16, const char*> meanings = {{0x0000, "local error"},
                                                        {0x0100, "invalid STag"},
                                                        {0x0101, "base or bounds"},
                                                        {0x0102, "access rights"},
                                                        {0x0103, "foreign STag"},
                                                        {0x0104, "offset wraps"},
                                                        {0x0109, "cannot invalidate"},
                                                        {0x0205, "wrong version"},
                                                        {0x0206, "unexpected opcode"},
                                                        {0x0207, "error of the stream"},
                                                        {0x0208, "global error"},
                                                        {0x0209, "cannot invalidate"},
                                                        {0x1000, "local error"},
                                                        {0x1100, "invalid STag"},
                                                        {0x1101, "base or bounds"},
                                                        {0x1102, "foreign STag"},
                                                        {0x1103, "offset wraps"},
                                                        {0x1104, "wrong version"},
                                                        {0x1201, "invalid queue"},
                                                        {0x1202, "no buffer"},
                                                        {0x1203, "invalid MSN"},
                                                        {0x1204, "invalid offset"},
                                                        {0x1205, "too long for its buffer"},
                                                        {0x1206, "wrong version"},
                                                        {0x2001, "connection lost"},
                                                        {0x2002, "wrong CRC"},
                                                        {0x2003, "bad marker"},
                                                        {0x2004, "bad start-up frame"},
                                                        {0x2005, "local error"},
                                                        {0x2006, "IRD too small"},
                                                        {0x2007, "no matching RTR"}};
    constexpr const char* kLayers[] = {"RDMAP", "DDP", "MPA"};
    const auto known = meanings.find(raw(code));
    return fmt::format("{:#06x}", raw(code)) +
           (known == meanings.end() ? ""
                                    : fmt::format(" ({}: {})", kLayers[raw(layer_of(code))], known->second));
}

}  // namespace stormsim::capture
