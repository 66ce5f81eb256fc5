#pragma once

#include "models/wire/segment.h"
#include "testbenches/capture/port.h"
#include "testbenches/capture/recording.h"

namespace stormsim::capture {

/// The recorded peer, as the model meets it. Its sequence numbers, windows and payload are the capture's.
/// Its ACK, SACK and echo fields speak of a stream that the model cuts up in its own way, so they are
/// translated. Whatever sends a frame returns once the chip has dealt with it.
class Peer {
  public:
    /// The model stands in for `end`.
    Peer(Ports& ports, const Recording& recording, u32 end);

    /// What it has sent. The frames are those of the capture that it was last given.
    [[nodiscard]] const Transcript& model() const { return model_; }
    [[nodiscard]] bool model_sent_syn() const { return model_syn_.has_value(); }
    /// How much of the peer's stream it has acknowledged.
    [[nodiscard]] Offset taken() const { return taken_; }
    /// Where a piece of `segment` from `from` must end to fit the model's window and MSS.
    [[nodiscard]] Offset room_for(const RecordedSegment& segment, Offset from) const;
    /// The most that the segment acknowledges, selectively or not, in the recorded stream.
    [[nodiscard]] static Offset highest_acknowledged(const RecordedSegment& segment);
    [[nodiscard]] const Address& address_of(u32 end) const { return addresses_[end]; }

    void send_syn();
    /// Without its FIN. A wrong checksum stays wrong.
    void send(const RecordedSegment& segment, Offset from, Offset to);
    /// A frame that the capture need not have. It acknowledges all, and opens the window.
    void acknowledge_all(TcpFlags flags = TcpFlags::None);
    void settle();

  private:
    [[nodiscard]] Offset translate(Offset recorded) const;
    [[nodiscard]] TcpSequence model_sequence(Offset offset) const;
    void transmit(TcpHeaders tcp, const TcpOptions& options, std::span<const u8> payload = {},
                  Checksums checksums = Checksums::Right);
    void absorb(const ParsedSegment& segment, std::span<const u8> payload);

    Ports& ports_;
    const Recording& recording_;
    u32 end_;
    const RecordedSegment& syn_;
    std::array<Address, 2> addresses_;
    Transcript model_;
    std::optional<ParsedSegment> model_syn_;
    u64 frame_;
    Offset sent_ = 0;
    Offset acknowledged_ = 0;
    Offset taken_ = 0;
    Offset window_end_ = 0;
    u32 timestamp_;
    u32 echo_ = 0;
};

}  // namespace stormsim::capture
