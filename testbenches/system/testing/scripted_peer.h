#pragma once

// A TCP and MPA peer that sends exactly what a test tells it to. It stands in for node 1, whose NIC hears
// nothing, and node 0 connects to it.

#include <utility>
#include <vector>

#include "models/wire/mpa.h"
#include "models/wire/segment.h"
#include "testbenches/system/testbed.h"

namespace stormsim {

struct PeerTerms {
    TcpSequence initial_sequence{5000};
    TcpOptions syn{.mss = 1460, .window_scale = 4, .has_window_scale = true, .sack_permitted = true};
    bool timestamps = true;
    u16 window = 0xffff;
    bool crc = true;
    bool markers = false;  ///< Asks the NIC to send them
};

struct HeardSegment : ParsedSegment {
    Duration time{};
    std::vector<u8> payload;
};

struct HeardFpdu {
    DdpHeader header;
    std::vector<u8> payload;
};

/// Call it from host software. Offsets count from the first byte after each side's start-up frame.
class ScriptedPeer {
  public:
    /// Connects `qp` of node 0, by MPA revision 1. It takes over the testbed's tap.
    ScriptedPeer(Testbed& testbed, QpNumber qp, StreamSetup setup, const PeerTerms& terms = {});
    ~ScriptedPeer();
    ScriptedPeer(const ScriptedPeer&) = delete;
    ScriptedPeer& operator=(const ScriptedPeer&) = delete;

    /// The last segment of a message, with the next MSN if it is untagged.
    DdpHeader header(RdmapOpcode opcode, Key key = {}, VirtualAddress tagged_offset = {});
    /// Adds an FPDU to `stream` and sends nothing.
    void add(const DdpHeader& header, std::span<const u8> payload);
    /// Sends bytes of `stream` as one segment.
    void send(u32 from, u32 to, TcpFlags flags = TcpFlags::Ack | TcpFlags::Psh);
    /// Sends what has been added since the last time.
    void flush();
    void send_fpdu(const DdpHeader& header, std::span<const u8> payload);
    static std::vector<u8> read_request(const Sge& source, Key sink_key, VirtualAddress sink_address);

    /// Each SACK block is a pair of offsets.
    void acknowledge(u32 offset, std::initializer_list<std::pair<u32, u32>> sacks = {});
    /// The next segment as `send` would make it, for a test to change and `inject`.
    [[nodiscard]] Segment segment_at(u32 offset, TcpFlags flags = TcpFlags::Ack) const;
    void inject(const Segment& segment, std::span<const u8> payload = {});
    void close();
    void reset();

    /// Of one of the NIC's segments.
    [[nodiscard]] u32 offset_of(TcpSequence sequence) const { return distance(their_origin_, sequence); }
    /// How much of `stream` the NIC has acknowledged.
    [[nodiscard]] u32 acknowledged() const { return distance(origin_, last_acknowledgement_); }
    /// The segments since the last call.
    std::vector<HeardSegment> take_segments() { return std::exchange(segments_, {}); }
    /// The whole FPDUs in `heard`. Throws if one has a wrong CRC or marker.
    [[nodiscard]] std::vector<HeardFpdu> fpdus() const;
    /// The payload of the Terminate among them, or nothing.
    [[nodiscard]] std::vector<u8> terminate() const;

    std::vector<u8> stream;
    /// The NIC's stream, as far as it has no gap. A byte that comes again as another makes the tap throw.
    std::vector<u8> heard;
    bool heard_fin = false;
    bool heard_reset = false;
    /// While set, it acknowledges each segment, and answers a FIN with its own.
    bool answers = true;
    u16 window;
    u32 timestamp = 100;

  private:
    void hear(Duration time, std::span<const u8> frame);
    void take_bytes(const HeardSegment& segment);
    void emit(const Segment& segment, std::span<const u8> payload = {});

    Testbed& testbed_;
    PeerTerms terms_;
    RdmaVersion version_;
    MpaFraming framing_{};
    MpaFraming their_framing_{};
    Segment template_;
    TcpSequence origin_{};
    TcpSequence their_origin_{};
    TcpSequence last_acknowledgement_{};
    u32 acknowledging_ = 0;
    u32 flushed_ = 0;
    u32 msns_[3] = {1, 1, 1};
    bool started_ = false;
    bool closed_ = false;
    std::vector<HeardSegment> segments_;
};

}  // namespace stormsim
