// What the host's TCP makes of a segment: RFC 9293 section 3.10.7, with RFC 5961's checks of resets and SYNs.

#include <algorithm>

#include "testbenches/host/connection/host_tcp.h"

namespace stormsim {

void HostTcp::agree(const ParsedSegment& syn) {
    constexpr u16 kSmallestChipMss = 64;
    const u16 default_mss = is_ipv4(path_.local) ? 536 : 1220;
    const TcpOptions& options = syn.options;
    settings_.mss =
        std::max(lesser(announced_mss_, options.mss != 0 ? options.mss : default_mss), kSmallestChipMss);
    settings_.window_scale = settings_.window_scale && options.has_window_scale;
    settings_.timestamps = settings_.timestamps && syn.tcp.has_timestamps;
    settings_.sack = settings_.sack && options.sack_permitted;
    send_scale_ = settings_.window_scale ? lesser(options.window_scale, kLargestWindowScale) : u8{0};
    receive_scale_ = settings_.window_scale ? receive_scale_ : u8{0};
    first_ = syn.tcp.sequence + 1;
    window_sequence_ = syn.tcp.sequence;
    recent_timestamp_ = settings_.timestamps ? syn.tcp.timestamp : 0;
}

void HostTcp::take(const ParsedSegment& segment, std::span<const u8> frame) {
    const TcpHeaders& tcp = segment.tcp;
    const std::span<const u8> payload = frame.subspan(segment.payload_offset, segment.payload_bytes);
    const u32 length = static_cast<u32>(payload.size()) + (has_any(tcp.flags, TcpFlags::Fin) ? 1 : 0);
    // Until the peer's message has been parsed, any of these may hold an FPDU.
    if (const u32 matters = has_any(tcp.flags, TcpFlags::Rst) ? 1 : length;
        matters > 0 && frames_left_to_keep_ > 0) {
        --frames_left_to_keep_;
        kept_.push_back({tcp.sequence + matters, {frame.begin(), frame.end()}});
    }
    if (phase_ == Phase::SynSent) {
        take_syn(segment);
    } else if (phase_ < Phase::HandedOver && screen(segment, length)) {
        if (settings_.timestamps && tcp.has_timestamps && !precedes(expected(), tcp.sequence) &&
            static_cast<i32>(tcp.timestamp - recent_timestamp_) > 0) {
            recent_timestamp_ = tcp.timestamp;
        }
        take_payload(tcp, payload);
        owes_ack_ = owes_ack_ || length > 0;
        take_acknowledgement(tcp, send_scale_);
    }
}

void HostTcp::take_syn(const ParsedSegment& segment) {
    const TcpHeaders& tcp = segment.tcp;
    const bool acknowledges = has_any(tcp.flags, TcpFlags::Ack);
    const bool resets = has_any(tcp.flags, TcpFlags::Rst);
    if (acknowledges && tcp.acknowledgement != sent_) {
        if (!resets) {
            emit(TcpFlags::Rst, tcp.acknowledgement);
        }
    } else if (resets) {
        if (acknowledges) {
            finish(Phase::Reset);
        }
    } else if (has_any(tcp.flags, TcpFlags::Syn) && acknowledges) {
        agree(segment);
        owes_ack_ = true;
        take_acknowledgement(tcp, 0);
    } else if (has_any(tcp.flags, TcpFlags::Syn)) {
        next_ = initial_;  // A simultaneous open
        answer(segment);
    }
}

/// False if nothing more is to be done with the segment.
bool HostTcp::screen(const ParsedSegment& segment, u32 length) {
    const TcpHeaders& tcp = segment.tcp;
    const bool acknowledges = has_any(tcp.flags, TcpFlags::Ack);
    const bool in_window = distance(expected(), tcp.sequence) <= window();
    const bool opening = phase_ == Phase::SynReceived;
    if (has_any(tcp.flags, TcpFlags::Rst)) {
        if (tcp.sequence == expected()) {
            finish(Phase::Reset);
        }
        owes_ack_ = in_window && !opening;
        return false;
    }
    const bool is_syn = has_any(tcp.flags, TcpFlags::Syn);
    if (is_syn && opening && acknowledges && tcp.acknowledgement == sent_ && tcp.sequence + 1 == first_) {
        take_acknowledgement(tcp, 0);
    }
    if (is_syn || (!in_window && distance(tcp.sequence, expected()) >= length)) {
        if (phase_ == Phase::SynReceived) {
            emit(TcpFlags::Syn | TcpFlags::Ack, initial_);
        } else {
            owes_ack_ = true;
        }
        return false;
    }
    if (acknowledges && opening && tcp.acknowledgement != sent_) {
        emit(TcpFlags::Rst, tcp.acknowledgement);
        return false;
    }
    const bool too_far = acknowledges && precedes(sent_, tcp.acknowledgement);
    owes_ack_ = owes_ack_ || too_far;
    return acknowledges && !too_far;
}

void HostTcp::take_acknowledgement(const TcpHeaders& tcp, u8 scale) {
    if (precedes(tcp.acknowledgement, acknowledged_)) {
        return;
    }
    phase_ = std::max(phase_, Phase::Established);
    if (!precedes(tcp.sequence, window_sequence_)) {
        window_sequence_ = tcp.sequence;
        peer_window_ = u32{tcp.window} << scale;
    }
    if (tcp.acknowledgement != acknowledged_) {
        acknowledged_ = tcp.acknowledgement;
        next_ = later(next_, acknowledged_);
        timeouts_ = 0;
        deadline_ = phase_ == Phase::Closing && all_acknowledged()
                        ? host_.now() + std::chrono::microseconds(settings_.close_timeout)
                        : kForever;
    }
    transmit();
}

void HostTcp::take_payload(const TcpHeaders& tcp, std::span<const u8> payload) {
    const u32 offset = distance(first_, tcp.sequence);
    const TcpSequence end = tcp.sequence + static_cast<u32>(payload.size());
    if (phase_ == Phase::Closing) {
        // Nobody will read it, but the peer's FIN comes behind it.
        if (!fin_taken_ && !precedes(expected(), tcp.sequence) && precedes(expected(), end)) {
            first_ = end - in_order_;
        }
    } else {
        for (u32 index = 0; index < payload.size(); ++index) {
            if (const u32 place = offset + index; place < inbox_.size() && !present_[place]) {
                inbox_[place] = payload[index];
                present_[place] = true;
            }
        }
        while (in_order_ < inbox_.size() && present_[in_order_]) {
            ++in_order_;
        }
    }
    if (has_any(tcp.flags, TcpFlags::Fin)) {
        fin_ = end;
    }
    fin_taken_ = fin_ == first_ + in_order_;
}

void HostTcp::end_message(u32 bytes) {
    in_order_ = bytes;
    inbox_.resize(bytes);
    inbox_.shrink_to_fit();
    fin_taken_ = fin_ == first_ + in_order_;
}

}  // namespace stormsim
