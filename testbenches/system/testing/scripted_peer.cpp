#include "testbenches/system/testing/scripted_peer.h"

#include <algorithm>
#include <string_view>

namespace stormsim {
namespace {

constexpr MacAddress kPeerMac{0x020000000099};
constexpr u32 kStartupFrameBytes = 20;

void require_of_nic(bool condition, const char* complaint) {
    if (!condition) {
        throw std::runtime_error(complaint);
    }
}

void append_big(std::vector<u8>& bytes, u64 value, u32 count) {
    while (count-- > 0) {
        bytes.push_back(static_cast<u8>(value >> (8 * count)));
    }
}

}  // namespace

ScriptedPeer::ScriptedPeer(Testbed& testbed, QpNumber qp, StreamSetup setup, const PeerTerms& terms)
    : window(terms.window),
      testbed_(testbed),
      terms_(terms),
      version_(setup.offer.version),
      framing_{0, setup.offer.markers, setup.offer.crc || terms.crc},
      their_framing_{0, terms.markers, framing_.crc},
      origin_(terms.initial_sequence + 1 + kStartupFrameBytes),
      their_origin_(setup.options.initial_sequence + 1 + kStartupFrameBytes) {
    testbed.set_tap([this](u32 node, Duration time, std::span<u8> frame) {
        if (node == 0) {
            hear(time, frame);
        }
        return false;
    });
    setup.offer.revision = 1;
    setup.offer.rtrs.clear();
    Connections& manager = testbed.verbs(0).connections();
    const IpAddress address = testbed.verbs(1).connections().address();
    manager.add_neighbour(address, kPeerMac);
    manager.connect(qp, address, Testbed::kPort, setup.options, setup.offer);
    const std::optional<ConnectionEvent> event = manager.wait_for_connection_event(1s);
    require_of_nic(event && event->step == ConnectionStep::Established, "the NIC did not connect");
    Testbed::sleep(200us);
    segments_.clear();
}

ScriptedPeer::~ScriptedPeer() {
    testbed_.set_tap([](u32, Duration, std::span<u8>) { return false; });
}

void ScriptedPeer::hear(Duration time, std::span<const u8> frame) {
    HeardSegment segment{parse_segment(frame), time};
    const TcpHeaders& tcp = segment.tcp;
    const bool is_syn = has_any(tcp.flags, TcpFlags::Syn);
    require_of_nic(segment.verdict == SegmentVerdict::Tcp || segment.verdict == SegmentVerdict::Other,
                   "a bad checksum");
    if (segment.verdict != SegmentVerdict::Tcp ||
        (!is_syn && segment.path.remote_port != template_.path.remote_port)) {
        return;
    }
    const auto payload = frame.subspan(segment.payload_offset, segment.payload_bytes);
    segment.payload.assign(payload.begin(), payload.end());
    template_.tcp.echo = tcp.timestamp;
    last_acknowledgement_ = tcp.acknowledgement;
    if (is_syn) {
        template_ = {segment.path, kPeerMac, 0, {.has_timestamps = terms_.timestamps && tcp.has_timestamps}};
        Segment syn = segment_at(-kStartupFrameBytes - 1, TcpFlags::Syn | TcpFlags::Ack);
        syn.tcp.acknowledgement = tcp.sequence + 1;
        syn.tcp.echo = tcp.timestamp;
        syn.options = terms_.syn;
        emit(syn);
    } else if (started_) {
        take_bytes(segment);
    } else if (!payload.empty()) {
        started_ = true;
        constexpr std::string_view kKey = "MPA ID Rep Frame";
        std::vector<u8> reply(kKey.begin(), kKey.end());
        append_big(reply, (terms_.markers ? 0x80010000 : 0x00010000) | (terms_.crc ? 0x40000000 : 0), 4);
        emit(segment_at(-kStartupFrameBytes), reply);
    }
    segments_.push_back(std::move(segment));
}

void ScriptedPeer::take_bytes(const HeardSegment& segment) {
    const u32 offset = offset_of(segment.tcp.sequence);
    const std::vector<u8>& payload = segment.payload;
    heard_reset = heard_reset || has_any(segment.tcp.flags, TcpFlags::Rst);
    if (offset <= heard.size()) {
        const auto again = static_cast<std::ptrdiff_t>(std::min(heard.size() - offset, payload.size()));
        require_of_nic(std::equal(payload.begin(), payload.begin() + again, heard.begin() + offset),
                       "bytes that were sent again differ");
        heard.insert(heard.end(), payload.begin() + again, payload.end());
        heard_fin = heard_fin || has_any(segment.tcp.flags, TcpFlags::Fin);
    }
    if (answers && (!payload.empty() || has_any(segment.tcp.flags, TcpFlags::Fin))) {
        acknowledging_ = static_cast<u32>(heard.size()) + (heard_fin ? 1 : 0);
        const bool closes = heard_fin && !closed_;
        emit(closes ? segment_at(flushed_, TcpFlags::Fin | TcpFlags::Ack)
                    : segment_at(flushed_ + (closed_ ? 1 : 0)));
        closed_ = closed_ || closes;
    }
}

Segment ScriptedPeer::segment_at(u32 offset, TcpFlags flags) const {
    Segment segment = template_;
    segment.tcp.sequence = origin_ + offset;
    segment.tcp.acknowledgement = their_origin_ + acknowledging_;
    segment.tcp.timestamp = timestamp;
    segment.tcp.window = window;
    segment.tcp.flags = flags;
    return segment;
}

void ScriptedPeer::emit(const Segment& segment, std::span<const u8> payload) {
    testbed_.inject(1, segment_frame(segment, payload));
}

void ScriptedPeer::inject(const Segment& segment, std::span<const u8> payload) {
    emit(segment, payload);
    Testbed::sleep(Bytes(payload.size() + 100) / 10_Gbps);
}

DdpHeader ScriptedPeer::header(RdmapOpcode opcode, Key key, VirtualAddress tagged_offset) {
    DdpHeader header = ddp_header(opcode, version_);
    header.ddp_control |= DdpHeader::kLast;
    header.key = key;
    header.tagged_offset = tagged_offset;
    header.msn = header.tagged() ? 0 : msns_[raw(header.queue)]++;
    return header;
}

void ScriptedPeer::add(const DdpHeader& header, std::span<const u8> payload) {
    append_fpdu(stream, header, payload, framing_.after(static_cast<u32>(stream.size())));
}

void ScriptedPeer::send(u32 from, u32 to, TcpFlags flags) {
    flushed_ = std::max(flushed_, to);
    inject(segment_at(from, flags), std::span(stream).subspan(from, to - from));
}

void ScriptedPeer::flush() {
    constexpr u32 kSegmentBytes = 1448;
    while (flushed_ < stream.size()) {
        send(flushed_, std::min(flushed_ + kSegmentBytes, static_cast<u32>(stream.size())));
    }
}

void ScriptedPeer::send_fpdu(const DdpHeader& header, std::span<const u8> payload) {
    add(header, payload);
    flush();
}

std::vector<u8> ScriptedPeer::read_request(const Sge& source, Key sink_key, VirtualAddress sink_address) {
    std::vector<u8> bytes;
    append_big(bytes, raw(sink_key), 4);
    append_big(bytes, raw(sink_address), 8);
    append_big(bytes, source.bytes, 4);
    append_big(bytes, raw(source.key), 4);
    append_big(bytes, raw(source.address), 8);
    return bytes;
}

void ScriptedPeer::acknowledge(u32 offset, std::initializer_list<std::pair<u32, u32>> sacks) {
    acknowledging_ = offset;
    Segment segment = segment_at(flushed_ + (closed_ ? 1 : 0));
    for (const auto& [start, end] : sacks) {
        segment.options.sacks[segment.options.sack_count++] = {their_origin_ + start, their_origin_ + end};
    }
    inject(segment);
}

void ScriptedPeer::close() {
    closed_ = true;
    inject(segment_at(flushed_, TcpFlags::Fin | TcpFlags::Ack));
}

void ScriptedPeer::reset() { inject(segment_at(flushed_ + (closed_ ? 1 : 0), TcpFlags::Rst)); }

std::vector<HeardFpdu> ScriptedPeer::fpdus() const {
    std::vector<HeardFpdu> found;
    std::vector<u8> plain;
    for (std::span<const u8> rest = heard;;) {
        const MpaFraming framing = their_framing_.after(static_cast<u32>(heard.size() - rest.size()));
        const u32 bytes = measure_fpdu(rest, framing).value_or(~0U);
        if (bytes > rest.size()) {
            return found;
        }
        require_of_nic(strip_markers(rest.first(bytes), framing, plain), "a wrong marker");
        require_of_nic(!framing.crc || has_right_crc(rest.first(bytes)), "a wrong CRC");
        const DdpHeader header = read_ddp_header(plain);
        const auto payload = std::span(plain).subspan(payload_offset(header), header.payload_bytes());
        found.push_back({header, {payload.begin(), payload.end()}});
        rest = rest.subspan(bytes);
    }
}

std::vector<u8> ScriptedPeer::terminate() const {
    const std::vector<HeardFpdu> all = fpdus();
    return !all.empty() && all.back().header.opcode() == RdmapOpcode::Terminate ? all.back().payload
                                                                                : std::vector<u8>{};
}

}  // namespace stormsim
