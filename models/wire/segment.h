#pragma once

// Builds and parses Ethernet frames that carry TCP, over IPv4 or IPv6 and with at most one VLAN tag.

#include <span>
#include <vector>

#include "models/base/units.h"
#include "models/wire/tcp.h"

namespace stormsim {

inline constexpr u8 kUsualHopLimit = 64;

/// All of a segment but its payload.
struct Segment {
    TcpPath path{};
    MacAddress local_mac{};
    u8 traffic_class = 0;
    TcpHeaders tcp{};
    TcpOptions options{};
    u8 hop_limit = kUsualHopLimit;  ///< These three are not parsed
    bool may_fragment = false;
    u32 flow_label = 0;
};

/// Where the payload starts in the frame.
u32 header_bytes(const Segment& segment);

/// Where the IP header ends.
u32 ip_end(const TcpPath& path);

/// Writes the Ethernet and IP headers of a frame that ends with its packet, which may be of any protocol.
void write_ip_headers(std::span<u8> frame, const Segment& segment, u8 protocol);

/// Writes the headers of a frame that goes from the path's local end to its remote one, and whose payload is
/// in place and ends it. Pads the frame to Ethernet's minimum.
void seal_segment(std::vector<u8>& frame, const Segment& segment);

std::vector<u8> segment_frame(const Segment& segment, std::span<const u8> payload = {});

enum class SegmentVerdict : u8 {
    Tcp,
    BadChecksum,  ///< Of TCP or of IPv4
    Malformed,    ///< TCP, but cut short or with impossible lengths
    Other,        ///< Not TCP, or a fragment
};

/// Its path is as the receiver sees it: `local` is the destination. All is filled in for BadChecksum too.
struct ParsedSegment : Segment {
    SegmentVerdict verdict = SegmentVerdict::Other;
    u32 payload_offset = 0;
    u32 payload_bytes = 0;
    bool has_bad_option = false;
};

/// Takes any bytes. The frame may have padding or an FCS behind its packet.
ParsedSegment parse_segment(std::span<const u8> frame);

/// RFC 1071 over an upper-layer packet and its pseudo-header. It is zero if the packet holds its right sum.
u16 transport_checksum(const IpAddress& source, const IpAddress& destination, u8 protocol,
                       std::span<const u8> packet);

/// The MSS to announce on a link with this MTU.
constexpr u16 mss_for(u32 mtu, bool ipv4) { return static_cast<u16>(mtu - (ipv4 ? 40 : 60)); }

/// The chip's TSval: milliseconds, from 1 because some stacks take 0 for "none".
constexpr u32 tcp_timestamp(Duration time) {
    return static_cast<u32>(std::chrono::floor<std::chrono::milliseconds>(time).count()) + 1;
}

}  // namespace stormsim
