#pragma once

#include <functional>
#include <span>
#include <vector>

#include "models/hsi/offload.h"
#include "models/wire/segment.h"
#include "testbenches/host/verbs.h"

namespace stormsim {

/// As much of TCP as a host needs to open a connection for a chip that only takes established ones: the
/// handshake, one short message each way, and a close if they lead nowhere.
class HostTcp {
  public:
    enum class Phase : u8 {
        SynSent,
        SynReceived,
        Established,
        Closing,
        HandedOver,
        Closed,
        Reset,  ///< By the peer
        Lost,   ///< The retries ran out
    };

    struct Surroundings {
        std::function<void(std::span<const u8>)> send;
        std::function<Duration()> now;
        MacAddress mac;
    };

    HostTcp(Surroundings host, const TcpPath& path, const TcpSettings& settings, TcpSequence initial);

    void connect();
    void answer(const ParsedSegment& syn);
    /// Call `settle` when the bytes that it brought have been looked at.
    void take(const ParsedSegment& segment, std::span<const u8> frame);
    /// Sends the acknowledgement that is owed.
    void settle();
    void expire();

    void send(std::span<const u8> message);
    /// The peer's message ends here. What follows is for the chip, and is not acknowledged.
    void end_message(u32 bytes);
    void close();
    /// Does nothing once the chip has the connection, or it is over.
    void reset();

    /// Fills in what TCP knows. Nothing may be unacknowledged.
    void hand_over(OffloadSettings& settings);
    /// The same for a chip that does the start-up itself, before we have sent any of it.
    void hand_over(OpenSettings& settings);
    /// Once the chip has the connection: loops back the frames that came for it too early.
    void pass_on_early_frames();

    [[nodiscard]] Phase phase() const { return phase_; }
    [[nodiscard]] Duration deadline() const { return deadline_; }
    /// The start of the peer's stream, as far as it has no gap.
    [[nodiscard]] std::span<const u8> received() const { return std::span(inbox_).first(in_order_); }
    [[nodiscard]] bool all_acknowledged() const { return acknowledged_ == end_of_sending(); }
    [[nodiscard]] bool peer_closed() const { return fin_taken_; }

  private:
    [[nodiscard]] TcpSequence end_of_message() const {
        return initial_ + 1 + static_cast<u32>(outbox_.size());
    }
    [[nodiscard]] TcpSequence end_of_sending() const {
        return end_of_message() + (phase_ == Phase::Closing ? 1 : 0);
    }
    [[nodiscard]] TcpSequence expected() const { return first_ + in_order_ + (fin_taken_ ? 1 : 0); }
    [[nodiscard]] u32 payload_room() const;
    [[nodiscard]] u32 window() const;

    void agree(const ParsedSegment& syn);
    void take_syn(const ParsedSegment& segment);
    bool screen(const ParsedSegment& segment, u32 length);
    void take_acknowledgement(const TcpHeaders& tcp, u8 scale);
    void take_payload(const TcpHeaders& tcp, std::span<const u8> payload);
    void transmit(bool probes = false);
    void emit(TcpFlags flags, TcpSequence sequence, std::span<const u8> payload = {});
    void finish(Phase phase);

    Surroundings host_;
    TcpPath path_;
    TcpSettings settings_;  ///< After the peer's SYN, as agreed
    u16 announced_mss_;
    u8 send_scale_ = 0;
    u8 receive_scale_;
    Phase phase_ = Phase::SynSent;

    std::vector<u8> outbox_;
    TcpSequence initial_;
    TcpSequence acknowledged_;
    TcpSequence next_;
    TcpSequence sent_;
    TcpSequence window_sequence_{};
    u32 peer_window_ = 0;
    u32 timeouts_ = 0;  ///< In a row
    bool lost_syn_ = false;
    Duration deadline_ = kForever;

    std::vector<u8> inbox_;
    std::vector<bool> present_;
    TcpSequence first_{};
    u32 in_order_ = 0;
    u32 recent_timestamp_ = 0;
    std::optional<TcpSequence> fin_;
    bool fin_taken_ = false;
    bool owes_ack_ = false;

    struct Kept {
        TcpSequence end;
        std::vector<u8> frame;
    };
    std::vector<Kept> kept_;
    u32 frames_left_to_keep_ = 64;
};

}  // namespace stormsim
