#include "testbenches/capture/peer.h"

#include <algorithm>

namespace stormsim::capture {
namespace {

/// A loopback has no MAC addresses, and a tag may show in one direction only.
std::array<Address, 2> usable_addresses(std::array<Address, 2> addresses, u32 end) {
    const auto is_unusable = [](MacAddress mac) { return raw(mac) == 0 || ((raw(mac) >> 40U) & 1U) != 0; };
    if (addresses[0].mac == addresses[1].mac || is_unusable(addresses[0].mac) ||
        is_unusable(addresses[1].mac)) {
        addresses[0].mac = MacAddress{0x020000000001};
        addresses[1].mac = MacAddress{0x020000000002};
    }
    addresses[other(end)].vlan = addresses[end].vlan;
    return addresses;
}

}  // namespace

Peer::Peer(Ports& ports, const Recording& recording, u32 end)
    : ports_(ports),
      recording_(recording),
      end_(end),
      syn_(recording.connection.syns[other(end)]),
      addresses_(usable_addresses(recording.connection.addresses, end)),
      frame_(syn_.frame),
      timestamp_(syn_.tcp.timestamp) {}

Offset Peer::room_for(const RecordedSegment& segment, Offset from) const {
    const u32 options = (segment.tcp.has_timestamps ? kTimestampOptionBytes : 0) +
                        (segment.options.sack_count > 0 ? 4 + 8 * u32{segment.options.sack_count} : 0);
    return model_syn_ ? std::min(window_end_, from + model_syn_->options.mss - options) : from;
}

Offset Peer::highest_acknowledged(const RecordedSegment& segment) {
    Offset highest = segment.acknowledged;
    for (u32 block = 0; block < segment.options.sack_count; ++block) {
        highest = std::max(highest, segment.place_of(segment.options.sacks[block].end));
    }
    return segment.is_damaged() ? 0 : highest;
}

Offset Peer::translate(Offset recorded) const {
    const Transcript& own = recording_.ends[end_];
    if (!recording_.is_established() || !model_.startup || recorded < own.startup->bytes) {
        return std::clamp<Offset>(recorded, 0, model_.stream.size());
    }
    return model_.messages.offset_of(own.messages.progress_at(recorded));
}

TcpSequence Peer::model_sequence(Offset offset) const {
    return model_syn_ ? model_syn_->tcp.sequence + static_cast<u32>(offset + 1) : TcpSequence{};
}

void Peer::send_syn() {
    TcpHeaders tcp = syn_.tcp;
    tcp.flags = end_ == kInitiator ? TcpFlags::Syn | TcpFlags::Ack : TcpFlags::Syn;
    tcp.acknowledgement = model_sequence(0);
    transmit(tcp, syn_.options);
}

void Peer::send(const RecordedSegment& segment, Offset from, Offset to) {
    frame_ = segment.frame;
    TcpHeaders tcp = segment.tcp;
    // An ACK may be ahead of data that waits for room.
    const Offset place = from == to ? std::min(from, sent_) : from;
    tcp.sequence = syn_.tcp.sequence + static_cast<u32>(place + 1);
    tcp.flags =
        to == segment.end() && segment.has(TcpFlags::Psh) ? TcpFlags::Ack | TcpFlags::Psh : TcpFlags::Ack;
    if (!segment.is_damaged()) {
        sent_ = std::max(sent_, place + (to - from));
        acknowledged_ = std::max(acknowledged_, translate(segment.acknowledged));
        // Nor may a frame that waited look old (RFC 7323, PAWS).
        timestamp_ =
            tcp.has_timestamps ? raw(later(TcpSequence{timestamp_}, TcpSequence{tcp.timestamp})) : timestamp_;
    }
    tcp.acknowledgement = model_sequence(acknowledged_);
    TcpOptions options{};
    for (u32 block = 0; block < segment.options.sack_count; ++block) {
        const Offset start =
            std::max(translate(segment.place_of(segment.options.sacks[block].start)), acknowledged_);
        if (const Offset end = translate(segment.place_of(segment.options.sacks[block].end)); start < end) {
            options.sacks[options.sack_count++] = {model_sequence(start), model_sequence(end)};
        }
    }
    transmit(tcp, options, std::span(segment.payload).subspan(from - segment.offset, to - from),
             segment.checksums);
}

void Peer::acknowledge_all(TcpFlags flags) {
    acknowledged_ = model_.stream.size() + (model_.sent_fin ? 1 : 0);
    // A FIN or a reset counts only at the very number that the model expects.
    const Offset place = flags == TcpFlags::None ? std::max(sent_, taken_) : taken_;
    transmit({.sequence = syn_.tcp.sequence + static_cast<u32>(place + 1),
              .acknowledgement = model_sequence(acknowledged_),
              .window = 0xffff,
              .flags = TcpFlags::Ack | flags,
              .has_timestamps = syn_.tcp.has_timestamps && model_syn_ && model_syn_->tcp.has_timestamps},
             {});
}

void Peer::transmit(TcpHeaders tcp, const TcpOptions& options, std::span<const u8> payload,
                    Checksums checksums) {
    const Address& from = addresses_[other(end_)];
    const Address& to = addresses_[end_];
    tcp.timestamp = timestamp_;
    tcp.echo = echo_;
    FrameBytes frame = segment_frame(
        {.path = {from.ip, to.ip, to.mac, from.port, to.port, to.vlan.value_or(0), to.vlan.has_value()},
         .local_mac = from.mac,
         .tcp = tcp,
         .options = options},
        payload);
    if (checksums >= Checksums::WrongIp) {
        const u32 ip_header = to.vlan ? 18 : 14;
        frame[ip_header + (checksums == Checksums::WrongIp ? 10 : is_ipv4(to.ip) ? 20 + 16 : 40 + 16)] ^= 1U;
    }
    ports_.give(end_, std::move(frame));
    settle();
}

void Peer::settle() {
    for (const FrameBytes& frame : ports_.settle(end_)) {
        const ParsedSegment segment = parse_segment(frame);
        const TcpPath& path = segment.path;
        if (segment.verdict == SegmentVerdict::Tcp && path.remote == addresses_[end_].ip &&
            path.remote_port == addresses_[end_].port && path.local == addresses_[other(end_)].ip &&
            path.local_port == addresses_[other(end_)].port) {
            absorb(segment, std::span(frame).subspan(segment.payload_offset, segment.payload_bytes));
        }
    }
    if (!model_.startup && (model_.startup = read_startup(model_.stream.bytes())) &&
        recording_.is_established()) {
        model_.messages = {model_.startup->bytes, recording_.framing(end_)};
    }
    if (model_.startup && recording_.is_established()) {
        model_.messages.read(model_.stream.bytes());
    }
}

void Peer::absorb(const ParsedSegment& segment, std::span<const u8> payload) {
    const TcpHeaders& tcp = segment.tcp;
    const bool is_syn = has_any(tcp.flags, TcpFlags::Syn);
    if (has_any(tcp.flags, TcpFlags::Rst)) {
        model_.sent_reset = true;
        return;
    }
    if (is_syn) {
        model_syn_ = segment;
    } else if (!model_syn_) {
        return;
    }
    echo_ = tcp.timestamp;
    model_.sent_fin |= has_any(tcp.flags, TcpFlags::Fin);
    model_.stream.add(unwrap(tcp.sequence, model_sequence(model_.stream.size()), model_.stream.size()),
                      payload, frame_);
    if (has_any(tcp.flags, TcpFlags::Ack)) {
        taken_ = std::max(
            taken_, unwrap(tcp.acknowledgement, syn_.tcp.sequence + static_cast<u32>(taken_ + 1), taken_));
    }
    const bool is_scaled = !is_syn && syn_.options.has_window_scale && model_syn_->options.has_window_scale;
    window_end_ = taken_ + (Offset{tcp.window} << (is_scaled ? model_syn_->options.window_scale : 0));
}

}  // namespace stormsim::capture
