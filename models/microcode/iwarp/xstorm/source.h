#pragma once

// A logged message as FPDUs. A first transmission and a retransmission take the same path.

#include "models/microcode/iwarp/xstorm/xstorm.h"
#include "models/microcode/protection.h"

namespace stormsim::microcode::iwarp::xstorm {

/// Brings the message's WQE, or the Read Request that it answers, into scratch. False while waiting.
bool load_source(XstormIwarp& qp, const LoggedMessage& message, Step& step);

/// What a Read asks of the peer.
PeerRead read_of(const SendRequest& request);

/// One FPDU of a message.
struct FpduPlace {
    TcpSequence start;
    u32 offset;  ///< In the payload
};

/// A message whose source has been loaded.
class Source {
  public:
    Source(XstormIwarp& qp, const LoggedMessage& message, Step& step);

    [[nodiscard]] u32 stream_bytes(TcpSequence start) const;
    /// The FPDU that holds `sequence`, if the message begins at `start`.
    [[nodiscard]] FpduPlace locate(TcpSequence start, TcpSequence sequence) const;
    /// False if the source no longer reaches that far, because the host has changed its WQE.
    [[nodiscard]] bool has(const FpduPlace& place) const { return place.offset <= bytes_ && usable_; }
    [[nodiscard]] u32 payload_at(const FpduPlace& place) const {
        return lesser(most_, bytes_ - place.offset);
    }
    [[nodiscard]] u32 fpdu_bytes_at(const FpduPlace& place) const;

    /// Translates the FPDU's payload. After Refused, `refusal` says why.
    Progress fetch(const FpduPlace& place, bool may_wait);
    [[nodiscard]] Violation refusal() const;
    [[nodiscard]] Translation& pages() const;
    /// Has so many bytes of the FPDU sent, from `from` on.
    FpduCommand& send(const FpduPlace& place, TcpSequence from, u32 bytes, bool ends_fpdu);
    /// The quick way through a long message. After `first`, a whole FPDU that is not the last, it sends more
    /// of the same size while they fit `room` and their pages are at hand. Returns how many, up to `most`.
    u32 send_more(const FpduCommand& first, FpduPlace& place, u32 room, u32 most);

  private:
    void describe_request(const LoggedMessage& message);
    [[nodiscard]] Claim claim(bool may_wait) const;
    /// Whether it is sent as it is, without MPA or DDP.
    [[nodiscard]] bool is_unframed() const { return kind_ <= Outgoing::Startup; }
    FpduCommand& start_inline(const FpduPlace& place);

    XstormIwarp& qp_;
    Step& step_;
    Outgoing kind_;
    DdpHeader header_{};
    const Sge* sges_ = nullptr;  ///< Null if the payload is not gathered through keys
    u32 bytes_ = 0;
    u32 most_ = 0;  ///< Payload of one FPDU
    bool usable_ = true;
};

}  // namespace stormsim::microcode::iwarp::xstorm
