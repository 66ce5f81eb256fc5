// What the host's TCP sends, and when.

#include "testbenches/host/connection/host_tcp.h"

#include <utility>

#include "testbenches/host/connection/mpa_startup.h"

namespace stormsim {

HostTcp::HostTcp(Surroundings host, const TcpPath& path, const TcpSettings& settings, TcpSequence initial)
    : host_(std::move(host)),
      path_(path),
      settings_(settings),
      announced_mss_(settings.mss),
      receive_scale_(window_scale_for(settings.receive_window)),
      initial_(initial),
      acknowledged_(initial),
      next_(initial),
      sent_(initial),
      inbox_(kStartupHeaderBytes + kMostPrivateBytes),
      present_(inbox_.size()) {}

void HostTcp::connect() { transmit(); }

void HostTcp::answer(const ParsedSegment& syn) {
    agree(syn);
    phase_ = Phase::SynReceived;
    transmit();
}

void HostTcp::send(std::span<const u8> message) {
    outbox_.assign(message.begin(), message.end());
    transmit();
}

void HostTcp::close() {
    phase_ = Phase::Closing;
    transmit();
}

void HostTcp::reset() {
    if (phase_ >= Phase::HandedOver) {
        return;
    }
    if (phase_ != Phase::SynSent) {
        emit(TcpFlags::Rst | TcpFlags::Ack, sent_);
    }
    finish(Phase::Closed);
}

void HostTcp::settle() {
    if (owes_ack_ && phase_ <= Phase::Closing) {
        emit(TcpFlags::Ack, sent_);
    }
    if (phase_ == Phase::Closing && fin_taken_ && all_acknowledged()) {
        finish(Phase::Closed);
    }
}

void HostTcp::expire() {
    deadline_ = kForever;
    // With nothing to send again, it was the peer's FIN that did not come.
    if (all_acknowledged() || timeouts_++ >= settings_.retries) {
        reset();
        phase_ = Phase::Lost;
        return;
    }
    lost_syn_ = lost_syn_ || phase_ < Phase::Established;
    next_ = acknowledged_;
    transmit(true);
}

void HostTcp::finish(Phase phase) {
    phase_ = phase;
    deadline_ = kForever;
}

u32 HostTcp::payload_room() const {
    return settings_.mss - (settings_.timestamps ? kTimestampOptionBytes : 0);
}

u32 HostTcp::window() const { return lesser(settings_.receive_window, 0xffffU << receive_scale_); }

/// A start-up frame is smaller than any congestion window, so only the peer's window holds it back.
void HostTcp::transmit(bool probes) {
    if (next_ == initial_) {
        emit(phase_ == Phase::SynSent ? TcpFlags::Syn : TcpFlags::Syn | TcpFlags::Ack, initial_);
        next_ = initial_ + 1;
    }
    const TcpSequence edge = acknowledged_ + std::max<u32>(peer_window_, probes ? 1 : 0);
    const TcpSequence limit = earlier(edge, end_of_message());
    while (phase_ >= Phase::Established && precedes(next_, limit)) {
        const u32 bytes = lesser(distance(next_, limit), payload_room());
        emit(TcpFlags::Ack | TcpFlags::Psh, next_,
             std::span(outbox_).subspan(distance(initial_ + 1, next_), bytes));
        next_ = next_ + bytes;
    }
    if (phase_ == Phase::Closing && next_ == end_of_message()) {
        emit(TcpFlags::Ack | TcpFlags::Fin, next_);
        next_ = next_ + 1;
    }
    sent_ = later(sent_, next_);
    if (deadline_ == kForever && !all_acknowledged()) {
        const u64 backed_off = u64{settings_.initial_rto} << lesser(timeouts_, 31U);
        const u64 longest = std::max(settings_.max_rto, settings_.initial_rto);
        deadline_ = host_.now() + std::chrono::microseconds(lesser(backed_off, longest));
    }
}

void HostTcp::emit(TcpFlags flags, TcpSequence sequence, std::span<const u8> payload) {
    const bool is_syn = has_any(flags, TcpFlags::Syn);
    const bool acknowledges = has_any(flags, TcpFlags::Ack);
    Segment segment{.path = path_, .local_mac = host_.mac, .traffic_class = settings_.traffic_class};
    segment.tcp = {
        .sequence = sequence,
        .acknowledgement = acknowledges ? expected() : TcpSequence{},
        .timestamp = tcp_timestamp(host_.now()),
        .echo = recent_timestamp_,
        .window = static_cast<u16>(is_syn ? lesser(window(), 0xffffU) : window() >> receive_scale_),
        .flags = flags,
        .has_timestamps = settings_.timestamps};
    if (is_syn) {
        segment.options = {.mss = announced_mss_,
                           .window_scale = receive_scale_,
                           .has_window_scale = settings_.window_scale,
                           .sack_permitted = settings_.sack};
    }
    owes_ack_ = owes_ack_ && !acknowledges;
    host_.send(segment_frame(segment, payload));
}

void HostTcp::hand_over(OffloadSettings& settings) {
    settle();
    finish(Phase::HandedOver);
    // RFC 5681 section 3.1
    const u32 mss = payload_room();
    const u32 by_size = mss > 2190 ? 2 : (mss > 1095 ? 3 : 4);
    const u32 segments = lost_syn_ ? 1 : (settings_.initial_window != 0 ? settings_.initial_window : by_size);
    settings.path = path_;
    settings.tcp = settings_;
    settings.send_scale = send_scale_;
    settings.receive_scale = receive_scale_;
    settings.variables = {.send_next = sent_,
                          .send_max = sent_,
                          .send_unacknowledged = sent_,
                          .window_sequence = window_sequence_,
                          .receive_next = expected(),
                          .send_window = peer_window_,
                          .receive_window = window(),
                          .congestion_window = segments * mss,
                          .threshold = kLargestWindow,
                          .recent_timestamp = recent_timestamp_,
                          .state = TcpState::Established};
}

void HostTcp::hand_over(OpenSettings& settings) {
    settle();
    finish(Phase::HandedOver);
    settings.peer = {.sequence = first_ - 1,
                     .timestamp = recent_timestamp_,
                     .window = static_cast<u16>(peer_window_ >> send_scale_),
                     .mss = settings_.mss,
                     .window_scale = send_scale_,
                     .has_window_scale = settings_.window_scale,
                     .has_timestamps = settings_.timestamps,
                     .sack_permitted = settings_.sack};
    settings.initial_sequence = initial_;
    settings.received = in_order_;
    settings.opening = Opening::Established;
}

void HostTcp::pass_on_early_frames() {
    for (const Kept& kept : std::exchange(kept_, {})) {
        if (precedes(expected(), kept.end)) {
            host_.send(kept.frame);
        }
    }
}

}  // namespace stormsim
