// The input is an Ethernet frame. Each parser of frames gets it, and then gets it with its checksums mended.

#include <pcap/pcap.h>

#include <set>

#include "models/wire/checksums.h"
#include "models/wire/datagram.h"
#include "models/wire/frame.h"
#include "models/wire/pfc.h"
#include "models/wire/segment.h"
#include "models/wire/tcp_headers.h"
#include "testbenches/fuzz/target.h"
#include "testbenches/host/cm/mad.h"

namespace stormsim::fuzz::frames {
namespace {

void check_mad(Input payload) {
    if (const std::optional<cm::CmMessage> message = cm::read_mad(payload)) {
        const cm::Mad written = cm::write_mad(*message);
        const std::optional<cm::CmMessage> again = cm::read_mad(written);
        require(again && again->kind == message->kind && again->sender == message->sender &&
                    again->receiver == message->receiver && again->qp == message->qp &&
                    again->private_data == message->private_data && cm::write_mad(*again) == written,
                "a MAD survives being written and read");
    }
}

void check_roce(Input frame, const FrameOutline& outline) {
    const ParsedFrame parsed = parse_frame(frame, true);
    const Input packet = roce_packet(frame);
    require((parsed.verdict == FrameVerdict::Pause) == pause_quanta(frame).has_value(),
            "both parsers know a pause frame");
    if (parsed.verdict != FrameVerdict::Roce) {
        require(parse_frame(frame).verdict != FrameVerdict::Roce, "a right ICRC excuses no other fault");
        return;
    }
    require(outline.carries(Ipv4Header::kUdp) && outline.ip_offset == parsed.ip_offset &&
                outline.ip_bytes == packet.size(),
            "a RoCE packet is a whole UDP packet to the outline too");
    require(parsed.ip_offset + packet.size() <= frame.size() &&
                u64{parsed.payload_offset} + parsed.headers.payload_bytes <= icrc_offset(frame),
            "the payload ends before the ICRC, which is in the frame");
    const Input payload = frame.subspan(parsed.payload_offset, parsed.headers.payload_bytes);

    const std::vector<u8> rebuilt = roce_frame(packet_of(parsed), payload);
    const ParsedFrame again = parse_frame(rebuilt);
    require(again.verdict == FrameVerdict::Roce, "a frame that we build from a parsed one is good");
    require(same_bytes(again.headers, parsed.headers) && same_bytes(again.extended, parsed.extended) &&
                again.qp == parsed.qp && again.source == parsed.source &&
                again.destination == parsed.destination && again.source_ipv6 == parsed.source_ipv6 &&
                again.destination_ipv6 == parsed.destination_ipv6 && again.vlan == parsed.vlan &&
                again.traffic_class == parsed.traffic_class && again.flow_label == parsed.flow_label &&
                std::ranges::equal(Input(rebuilt).subspan(again.payload_offset, payload.size()), payload),
            "a RoCE packet survives being built and parsed");
    check_mad(payload);
}

bool same_segment(const Segment& left, const Segment& right) {
    return same_bytes(left.path, right.path) && left.local_mac == right.local_mac &&
           left.traffic_class == right.traffic_class && same_bytes(left.tcp, right.tcp) &&
           same_bytes(left.options, right.options);
}

/// As the other end has it.
Segment turned(const Segment& received) {
    Segment segment = received;
    std::swap(segment.path.local, segment.path.remote);
    std::swap(segment.path.local_port, segment.path.remote_port);
    std::swap(segment.local_mac, segment.path.remote_mac);
    return segment;
}

void check_tcp(Input frame, const FrameOutline& outline) {
    constexpr u32 kLongestTcpHeader = 60;
    const ParsedSegment parsed = parse_segment(frame);
    if (parsed.verdict != SegmentVerdict::Tcp && parsed.verdict != SegmentVerdict::BadChecksum) {
        return;
    }
    require(u64{parsed.payload_offset} + parsed.payload_bytes == outline.ip_offset + outline.ip_bytes &&
                !outline.is_truncated,
            "the payload ends with the IP packet, which is in the frame");
    require(parsed.verdict != SegmentVerdict::Tcp || outline.carries(TcpHeader::kProtocol),
            "a good segment is a whole TCP packet to the outline too");
    require(parsed.options.sack_count <= kMostSackBlocks, "the SACK blocks fit their array");
    // We pad each option, and so have no room for all that others can pack.
    if (header_bytes(parsed) - ip_end(parsed.path) > kLongestTcpHeader) {
        return;
    }
    const Input payload = frame.subspan(parsed.payload_offset, parsed.payload_bytes);
    const std::vector<u8> rebuilt = segment_frame(turned(parsed), payload);
    const ParsedSegment again = parse_segment(rebuilt);
    require(
        again.verdict == SegmentVerdict::Tcp && !again.has_bad_option && same_segment(again, parsed) &&
            std::ranges::equal(Input(rebuilt).subspan(again.payload_offset, again.payload_bytes), payload),
        "a segment survives being built and parsed");
}

void check_pause(Input frame) {
    if (const std::optional<PauseRequest> request = pause_request(frame)) {
        require((request->stopped() & ~request->priorities) == 0, "only the priorities that it names stop");
        std::vector<u8> rebuilt(kPauseFrameBytes);
        write_pfc(rebuilt, {}, request->stopped());
        require(pause_request(rebuilt).value().stopped() == request->stopped(),
                "a pause survives being built and parsed");
    }
}

void check_marking(Input frame) {
    require(priority_of(frame) < kPriorities, "the priority exists");
    std::vector<u8> marked(frame.begin(), frame.end());
    if (!mark_congestion(marked)) {
        require(std::ranges::equal(marked, frame), "a frame that is not marked is not changed");
        return;
    }
    require(parse_frame(marked).verdict == parse_frame(frame).verdict &&
                parse_segment(marked).verdict == parse_segment(frame).verdict &&
                priority_of(marked) == priority_of(frame) && !mark_congestion(marked),
            "a congestion mark is set once, and spoils no checksum or priority");
}

void check_frame(Input frame) {
    const FrameOutline outline = outline_frame(frame);
    check_roce(frame, outline);
    check_tcp(frame, outline);
    check_pause(frame);
    check_marking(frame);
}

/// A host can claim any offsets. The MAC addresses, which no parser judges, choose them.
void check_claimed_offsets(Input frame) {
    Draw draw(frame);
    ChecksumOrder order{.ip_offset = draw.take<u8>(), .transport_offset = draw.take<u8>()};
    order.is_ipv4 = order.sums_ip_header = draw.take<u8>() % 2 == 0;
    order.protocol = draw.take<u8>();
    std::vector<u8> summed(frame.begin(), frame.end());
    write_checksums(summed, order);
    const std::size_t before = lesser<std::size_t>(order.ip_offset, frame.size());
    require(std::ranges::equal(Input(summed).first(before), frame.first(before)),
            "no checksum is written before the IP header");
}

}  // namespace

void check(Input input) {
    check_frame(input);
    check_claimed_offsets(input);

    // Mutations all but never hit a right checksum.
    const FrameOutline outline = outline_frame(input);
    if (outline.network == NetworkLayer::Other) {
        return;
    }
    std::vector<u8> mended(input.begin(), input.end());
    write_checksums(mended, {outline.ip_offset, outline.transport_offset,
                             outline.network == NetworkLayer::Ipv4, true, outline.protocol});
    require(parse_segment(mended).verdict != SegmentVerdict::BadChecksum, "our checksums are right");
    if (!roce_packet(mended).empty()) {
        write_icrc(mended);
        require(parse_frame(mended).verdict != FrameVerdict::BadIcrc, "our ICRC is right");
    }
    check_frame(mended);
}

/// The first short frame of each kind in the captures of Linux, and our own of every opcode.
void seed(Seeds& seeds) {
    constexpr u32 kLongestSeed = 400;
    std::set<std::vector<u32>> kinds;
    for (const std::string& file : vector_files("captures", ".pcap")) {
        char error[PCAP_ERRBUF_SIZE] = {};
        pcap_t* const capture = pcap_open_offline(file.c_str(), error);
        require(capture != nullptr, "the capture can be read");
        pcap_pkthdr header{};
        while (const u8* const bytes = pcap_next(capture, &header)) {
            const Input frame(bytes, header.caplen);
            const ParsedFrame roce = parse_frame(frame);
            const ParsedSegment tcp = parse_segment(frame);
            const auto mad = cm::read_mad(frame.subspan(roce.payload_offset, roce.headers.payload_bytes));
            const std::vector<u32> kind = {roce.payload_offset, raw(roce.headers.opcode), tcp.payload_offset,
                                           raw(tcp.tcp.flags), mad ? raw(mad->kind) : 0U};
            if (frame.size() <= kLongestSeed && kinds.insert(kind).second) {
                seeds.add(frame);
            }
        }
        pcap_close(capture);
    }
    for (u32 opcode = 0; opcode <= 0xff; ++opcode) {
        seeds.add(roce_frame({.headers = {.opcode = Opcode(opcode)}}));
    }
    std::vector<u8> pause(kPauseFrameBytes);
    write_pause(pause, {}, 1);
    seeds.add(pause);
    write_pfc(pause, {}, only_priority(3));
    seeds.add(pause);

    using namespace std::string_literals;
    // Four EtherTypes, RoCE's port, the start of a mapped address, and the unspecified one.
    seeds.words = {"\x08\x00\x45"s,      "\x86\xdd\x60"s, "\x81\x00"s,
                   "\x88\x08"s,          "\x12\xb7"s,     std::string(10, '\0') + "\xff\xff",
                   std::string(16, '\0')};
}

}  // namespace stormsim::fuzz::frames
