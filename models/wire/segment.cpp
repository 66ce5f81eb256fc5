#include "models/wire/segment.h"

#include <algorithm>
#include <cstring>

#include "models/wire/checksums.h"
#include "models/wire/frame.h"
#include "models/wire/tcp_headers.h"

namespace stormsim {
namespace {

constexpr u32 kSackBlockBytes = 8;

using Big16 = BitField<ByteOrder::Big, u16, 0>;
using Big32 = BitField<ByteOrder::Big, u32, 0>;

u32 ip_offset(const TcpPath& path) { return EthernetHeader::kBytes + (path.tagged ? VlanTag::kBytes : 0); }
u32 ip_bytes(const TcpPath& path) { return is_ipv4(path.local) ? Ipv4Header::kBytes : Ipv6Header::kBytes; }

/// Each option is padded to whole words on its own.
u32 option_bytes(const Segment& segment) {
    const TcpOptions& options = segment.options;
    return (options.mss != 0 ? 4 : 0) + (options.has_window_scale ? 4 : 0) +
           (options.sack_permitted ? 4 : 0) + (segment.tcp.has_timestamps ? kTimestampOptionBytes : 0) +
           (options.sack_count > 0 ? 4 + kSackBlockBytes * options.sack_count : 0);
}

void write_options(u8* next, const Segment& segment) {
    const auto start = [&](TcpOption option, u32 bytes) {
        next = std::fill_n(next, round_up(bytes, 4U) - bytes, raw(TcpOption::NoOperation));
        next[0] = raw(option);
        next[1] = static_cast<u8>(bytes);
        next += bytes;
        return next - bytes + 2;
    };
    const TcpOptions& options = segment.options;
    if (options.mss != 0) {
        Big16::set(start(TcpOption::Mss, 4), options.mss);
    }
    if (options.has_window_scale) {
        *start(TcpOption::WindowScale, 3) = options.window_scale;
    }
    if (options.sack_permitted) {
        start(TcpOption::SackPermitted, 2);
    }
    if (segment.tcp.has_timestamps) {
        u8* const value = start(TcpOption::Timestamps, 10);
        Big32::set(value, segment.tcp.timestamp);
        Big32::set(value + 4, segment.tcp.echo);
    }
    if (options.sack_count > 0) {
        u8* value = start(TcpOption::Sack, 2 + kSackBlockBytes * options.sack_count);
        for (const SequenceRange& block : std::span(options.sacks).first(options.sack_count)) {
            Big32::set(value, raw(block.start));
            Big32::set(value + 4, raw(block.end));
            value += kSackBlockBytes;
        }
    }
}

void write_ip(u8* ip, const Segment& segment, u8 protocol, u32 payload_bytes) {
    const TcpPath& path = segment.path;
    if (is_ipv4(path.local)) {
        Ipv4Header::version.set(ip, Ipv4Header::kVersion);
        Ipv4Header::header_words.set(ip, Ipv4Header::kBytes / 4);
        Ipv4Header::traffic_class.set(ip, segment.traffic_class);
        Ipv4Header::total_bytes.set(ip, Ipv4Header::kBytes + payload_bytes);
        Ipv4Header::dont_fragment.set(ip, segment.may_fragment ? 0 : 1);
        Ipv4Header::time_to_live.set(ip, segment.hop_limit);
        Ipv4Header::protocol.set(ip, protocol);
        Ipv4Header::source.set(ip, path.local.low);
        Ipv4Header::destination.set(ip, path.remote.low);
        Ipv4Header::checksum.set(ip, ipv4_checksum({ip, Ipv4Header::kBytes}));
        return;
    }
    Ipv6Header::version.set(ip, Ipv6Header::kVersion);
    Ipv6Header::traffic_class.set(ip, segment.traffic_class);
    Ipv6Header::flow_label.set(ip, segment.flow_label);
    Ipv6Header::payload_bytes.set(ip, payload_bytes);
    Ipv6Header::next_header.set(ip, protocol);
    Ipv6Header::hop_limit.set(ip, segment.hop_limit);
    Ipv6Header::source_high.set(ip, path.local.high);
    Ipv6Header::source_low.set(ip, path.local.low);
    Ipv6Header::destination_high.set(ip, path.remote.high);
    Ipv6Header::destination_low.set(ip, path.remote.low);
}

void read_option(TcpOption option, std::span<const u8> value, Segment& segment) {
    TcpOptions& options = segment.options;
    if (option == TcpOption::Timestamps && value.size() == 8) {
        segment.tcp.has_timestamps = true;
        segment.tcp.timestamp = Big32::get(value.data());
        segment.tcp.echo = Big32::get(&value[4]);
    } else if (option == TcpOption::Mss && value.size() == 2) {
        options.mss = Big16::get(value.data());
    } else if (option == TcpOption::WindowScale && value.size() == 1) {
        options.has_window_scale = true;
        options.window_scale = value[0];
    } else if (option == TcpOption::SackPermitted && value.empty()) {
        options.sack_permitted = true;
    } else if (option == TcpOption::Sack) {
        for (; value.size() >= kSackBlockBytes && options.sack_count < kMostSackBlocks;
             value = value.subspan(kSackBlockBytes)) {
            options.sacks[options.sack_count++] = {TcpSequence{Big32::get(value.data())},
                                                   TcpSequence{Big32::get(&value[4])}};
        }
    }
}

/// As Linux does, it keeps what came before an option of impossible length.
void read_options(std::span<const u8> bytes, ParsedSegment& segment) {
    while (!bytes.empty() && TcpOption{bytes[0]} != TcpOption::End) {
        u32 length = 1;
        if (TcpOption{bytes[0]} != TcpOption::NoOperation) {
            if (bytes.size() < 2 || bytes[1] < 2 || bytes[1] > bytes.size()) {
                segment.has_bad_option = true;
                return;
            }
            length = bytes[1];
            read_option(TcpOption{bytes[0]}, bytes.subspan(2, length - 2), segment);
        }
        bytes = bytes.subspan(length);
    }
}

/// These two set the verdict and the addresses, and return the TCP packet.
std::span<const u8> read_ipv4(std::span<const u8> bytes, ParsedSegment& parsed) {
    const u8* const ip = bytes.data();
    if (bytes.size() < Ipv4Header::kBytes || Ipv4Header::version.get(ip) != Ipv4Header::kVersion ||
        Ipv4Header::protocol.get(ip) != TcpHeader::kProtocol || Ipv4Header::more_fragments.get(ip) != 0 ||
        Ipv4Header::fragment_offset.get(ip) != 0) {
        return {};
    }
    const u32 header = 4U * Ipv4Header::header_words.get(ip);
    const u32 total = Ipv4Header::total_bytes.get(ip);
    parsed.verdict = SegmentVerdict::Malformed;
    if (header < Ipv4Header::kBytes || total < header || total > bytes.size()) {
        return {};
    }
    parsed.verdict =
        ipv4_checksum(bytes.first(header)) == 0 ? SegmentVerdict::Tcp : SegmentVerdict::BadChecksum;
    parsed.traffic_class = Ipv4Header::traffic_class.get(ip);
    parsed.path.remote = mapped(Ipv4Address{Ipv4Header::source.get(ip)});
    parsed.path.local = mapped(Ipv4Address{Ipv4Header::destination.get(ip)});
    return bytes.subspan(header, total - header);
}

std::span<const u8> read_ipv6(std::span<const u8> bytes, ParsedSegment& parsed) {
    const u8* const ip = bytes.data();
    if (bytes.size() < Ipv6Header::kBytes || Ipv6Header::version.get(ip) != Ipv6Header::kVersion ||
        Ipv6Header::next_header.get(ip) != TcpHeader::kProtocol) {
        return {};
    }
    const u32 payload = Ipv6Header::payload_bytes.get(ip);
    parsed.path.remote = {Ipv6Header::source_high.get(ip), Ipv6Header::source_low.get(ip)};
    parsed.path.local = {Ipv6Header::destination_high.get(ip), Ipv6Header::destination_low.get(ip)};
    parsed.verdict = SegmentVerdict::Malformed;
    // A mapped address on the wire would pass for an IPv4 connection's.
    if (Ipv6Header::kBytes + payload > bytes.size() || is_ipv4(parsed.path.local) ||
        is_ipv4(parsed.path.remote)) {
        return {};
    }
    parsed.verdict = SegmentVerdict::Tcp;
    parsed.traffic_class = static_cast<u8>(Ipv6Header::traffic_class.get(ip));
    return bytes.subspan(Ipv6Header::kBytes, payload);
}

void read_tcp(std::span<const u8> frame, std::span<const u8> packet, ParsedSegment& parsed) {
    const u8* const tcp = packet.data();
    const u32 header = packet.size() < TcpHeader::kBytes ? 0 : 4U * TcpHeader::header_words.get(tcp);
    if (header < TcpHeader::kBytes || header > packet.size()) {
        parsed.verdict = SegmentVerdict::Malformed;
        return;
    }
    if (transport_checksum(parsed.path.remote, parsed.path.local, TcpHeader::kProtocol, packet) != 0) {
        parsed.verdict = SegmentVerdict::BadChecksum;
    }
    parsed.local_mac = MacAddress{EthernetHeader::destination.get(frame.data())};
    parsed.path.remote_mac = MacAddress{EthernetHeader::source.get(frame.data())};
    parsed.path.remote_port = TcpHeader::source_port.get(tcp);
    parsed.path.local_port = TcpHeader::destination_port.get(tcp);
    parsed.tcp = {.sequence = TcpSequence{TcpHeader::sequence.get(tcp)},
                  .acknowledgement = TcpSequence{TcpHeader::acknowledgement.get(tcp)},
                  .window = TcpHeader::window.get(tcp),
                  .flags = TcpFlags{TcpHeader::flags.get(tcp)}};
    read_options(packet.subspan(TcpHeader::kBytes, header - TcpHeader::kBytes), parsed);
    parsed.payload_offset = static_cast<u32>(tcp - frame.data()) + header;
    parsed.payload_bytes = static_cast<u32>(packet.size()) - header;
}

}  // namespace

u32 header_bytes(const Segment& segment) {
    return ip_end(segment.path) + TcpHeader::kBytes + option_bytes(segment);
}

u32 ip_end(const TcpPath& path) { return ip_offset(path) + ip_bytes(path); }

void write_ip_headers(std::span<u8> frame, const Segment& segment, u8 protocol) {
    const TcpPath& path = segment.path;
    std::memset(frame.data(), 0, ip_end(path));
    const EtherType type = is_ipv4(path.local) ? EtherType::Ipv4 : EtherType::Ipv6;
    EthernetHeader::destination.set(frame.data(), raw(path.remote_mac));
    EthernetHeader::source.set(frame.data(), raw(segment.local_mac));
    EthernetHeader::type.set(frame.data(), raw(path.tagged ? EtherType::Vlan : type));
    if (path.tagged) {
        Big16::set(&frame[EthernetHeader::kBytes], path.vlan);
        VlanTag::type.set(&frame[EthernetHeader::kBytes], raw(type));
    }
    write_ip(&frame[ip_offset(path)], segment, protocol, static_cast<u32>(frame.size()) - ip_end(path));
}

void seal_segment(std::vector<u8>& frame, const Segment& segment) {
    const TcpPath& path = segment.path;
    write_ip_headers(frame, segment, TcpHeader::kProtocol);
    const std::span<u8> packet = std::span(frame).subspan(ip_end(path));
    u8* const tcp = packet.data();
    std::memset(tcp, 0, TcpHeader::kBytes);
    TcpHeader::source_port.set(tcp, path.local_port);
    TcpHeader::destination_port.set(tcp, path.remote_port);
    TcpHeader::sequence.set(tcp, raw(segment.tcp.sequence));
    TcpHeader::acknowledgement.set(tcp, raw(segment.tcp.acknowledgement));
    TcpHeader::header_words.set(tcp, (TcpHeader::kBytes + option_bytes(segment)) / 4);
    TcpHeader::flags.set(tcp, raw(segment.tcp.flags));
    TcpHeader::window.set(tcp, segment.tcp.window);
    write_options(tcp + TcpHeader::kBytes, segment);
    TcpHeader::checksum.set(tcp, transport_checksum(path.local, path.remote, TcpHeader::kProtocol, packet));
    frame.resize(std::max<std::size_t>(frame.size(), kShortestFrameBytes));
}

std::vector<u8> segment_frame(const Segment& segment, std::span<const u8> payload) {
    std::vector<u8> frame(header_bytes(segment));
    frame.insert(frame.end(), payload.begin(), payload.end());
    seal_segment(frame, segment);
    return frame;
}

ParsedSegment parse_segment(std::span<const u8> frame) {
    ParsedSegment parsed;
    if (frame.size() < EthernetHeader::kBytes + VlanTag::kBytes) {
        return parsed;
    }
    auto type = EtherType{EthernetHeader::type.get(frame.data())};
    if (type == EtherType::Vlan) {
        parsed.path.tagged = true;
        parsed.path.vlan = Big16::get(&frame[EthernetHeader::kBytes]);
        type = EtherType{VlanTag::type.get(&frame[EthernetHeader::kBytes])};
    }
    if (type == EtherType::Ipv4 || type == EtherType::Ipv6) {
        const auto bytes = frame.subspan(ip_offset(parsed.path));
        const auto packet = type == EtherType::Ipv4 ? read_ipv4(bytes, parsed) : read_ipv6(bytes, parsed);
        if (parsed.verdict == SegmentVerdict::Tcp || parsed.verdict == SegmentVerdict::BadChecksum) {
            read_tcp(frame, packet, parsed);
        }
    }
    return parsed;
}

u16 transport_checksum(const IpAddress& source, const IpAddress& destination, u8 protocol,
                       std::span<const u8> packet) {
    // The sixteen ones of a mapped address add nothing, so one pseudo-header serves both versions.
    u64 sum = u64{protocol} + packet.size() + internet_sum(packet);
    for (const u64 half : {source.high, source.low, destination.high, destination.low}) {
        sum += (half >> 32U) + (half & 0xffffffffU);
    }
    return static_cast<u16>(~fold_sum(sum));
}

}  // namespace stormsim
