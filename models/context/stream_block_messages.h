#pragma once

// Messages to and from the fixed-function blocks that concern TCP connections and raw frames.

#include "models/context/lanes.h"
#include "models/context/records.h"
#include "models/hsi/offload.h"

namespace stormsim {

enum class FpduVerdict : u8 { Good, BadCrc, BadMarker };

/// What the parser or the stream engine shows of a whole FPDU. The payload is shown only for the queues of
/// Read Requests and Terminates; otherwise the message ends before it.
struct FpduView {
    STORMSIM_RECORD(FpduView);
    STORMSIM_FIELD(DdpHeader, header);
    STORMSIM_ARRAY(u64, words, 7);
};
static_assert(sizeof(FpduView::words) >= kMostTerminateBytes);

/// What a segment holds if an FPDU starts with it.
enum class Alignment : u8 { Partial, OneFpdu, WholeFpdus };

struct SegmentArrived {
    STORMSIM_MESSAGE(SegmentArrived, TstormPackets);
    STORMSIM_FIELD(TcpHeaders, tcp);
    STORMSIM_FIELD(FrameHandle, frame);  ///< None if there is no payload
    STORMSIM_FIELD(Microseconds, now);
    STORMSIM_FIELD(u16, payload_bytes);
    STORMSIM_FIELD(Alignment, alignment);
    STORMSIM_FIELD(FpduVerdict, verdict);  ///< With `fpdu`, only of OneFpdu
    STORMSIM_FIELD(TcpOptions, options);
    STORMSIM_FIELD(FpduView, fpdu);
};

/// A frame for this port that belongs to no connection. Its payload, for PlacePayload, is the whole frame.
struct RawFrame {
    STORMSIM_MESSAGE(RawFrame, CstormEvents);
    STORMSIM_FIELD(FrameHandle, frame);
    STORMSIM_FIELD(u32, bytes);
    STORMSIM_FIELD(Microseconds, now);
    STORMSIM_FIELD(u16, payload_bytes);  ///< This and the rest are zero unless it is TCP
    STORMSIM_FIELD(bool, is_tcp);
    STORMSIM_FIELD(u8, reserved);
    STORMSIM_FIELD(TcpPath, path);
    STORMSIM_ARRAY(u64, words, 2);  ///< The start of the TCP payload
    STORMSIM_FIELD(TcpOptions, options);
    STORMSIM_FIELD(TcpHeaders, tcp);
    STORMSIM_FIELD(u32, reserved_word);
};

/// Until this comes the parser drops what would be a RawFrame.
struct EnableRawQueue {
    STORMSIM_MESSAGE(EnableRawQueue, Searcher);
    STORMSIM_FIELD(bool, enabled);
    STORMSIM_ARRAY(u8, reserved, 3);
};

struct AddConnection {
    STORMSIM_MESSAGE(AddConnection, Searcher);
    STORMSIM_FIELD(TcpPath, path);
};

/// Lets the parser look for FPDUs in the connection's segments.
struct StartFraming {
    STORMSIM_MESSAGE(StartFraming, Searcher);
    STORMSIM_FIELD(TcpSequence, origin);
    STORMSIM_FIELD(MpaFraming, framing);
};

/// While `hold` is set, the connection's segments wait in the RX buffer.
struct HoldSegments {
    STORMSIM_MESSAGE(HoldSegments, Searcher);
    STORMSIM_FIELD(bool, hold);
    STORMSIM_ARRAY(u8, reserved, 3);
};

struct RemoveConnection {
    STORMSIM_MESSAGE(RemoveConnection, Searcher);
    STORMSIM_FIELD(u32, reserved);
};

/// A run of a QP's reassembly ring, which may wrap.
struct RingRun {
    STORMSIM_RECORD(RingRun);
    STORMSIM_FIELD(HostAddress, ring);
    STORMSIM_FIELD(u32, ring_bytes);
    STORMSIM_FIELD(u32, position);  ///< In the stream
    STORMSIM_FIELD(u32, bytes);
    STORMSIM_FIELD(u32, skip);  ///< Of the frame's TCP payload, if the bytes come from a frame
};

/// Writes part of a segment to host memory and frees the frame.
struct SpillSegment {
    STORMSIM_MESSAGE(SpillSegment, StreamEngine);
    STORMSIM_FIELD(RingRun, run);
    STORMSIM_FIELD(FrameHandle, frame);
    STORMSIM_FIELD(u32, reserved);
};

/// Finds the whole FPDUs in a frame or, without one, in the first part of a run of the ring. Each comes back
/// as FpduFramed, and then comes Deframed.
struct Deframe {
    STORMSIM_MESSAGE(Deframe, StreamEngine);
    STORMSIM_FIELD(RingRun, run);
    STORMSIM_FIELD(FrameHandle, frame);
    STORMSIM_FIELD(MpaFraming, framing);
    STORMSIM_FIELD(u32, least_bytes);  ///< What the first FPDU is known to take
    STORMSIM_FIELD(u32, reserved);
};

struct FpduFramed {
    STORMSIM_MESSAGE(FpduFramed, TstormFpdus);
    STORMSIM_FIELD(FrameHandle, frame);
    STORMSIM_FIELD(FpduVerdict, verdict);
    STORMSIM_ARRAY(u8, reserved, 3);
    STORMSIM_FIELD(FpduView, fpdu);
};

/// Its members are positions in the stream.
struct Deframed {
    STORMSIM_MESSAGE(Deframed, TstormFpdus);
    STORMSIM_FIELD(u32, examined);
    STORMSIM_FIELD(u32, framed);  ///< The end of the last whole FPDU
    STORMSIM_FIELD(u32, needed);  ///< The next FPDU does not end before this
    STORMSIM_FIELD(bool, from_ring);
    STORMSIM_FIELD(bool, unreadable);
    STORMSIM_FIELD(u16, reserved);
};

/// Writes part of an FPDU's payload to host memory.
struct PlacePart {
    STORMSIM_MESSAGE(PlacePart, Placement);
    STORMSIM_FIELD(FrameHandle, frame);
    STORMSIM_FIELD(u16, offset);
    STORMSIM_FIELD(u8, fragment_count);
    STORMSIM_FIELD(bool, frees_frame);
    STORMSIM_ARRAY(Fragment, fragments, kMostFragments);
};

/// A segment without payload.
struct SendSegment {
    STORMSIM_MESSAGE(SendSegment, PacketBuilder);
    STORMSIM_FIELD(TcpPath, path);
    STORMSIM_FIELD(TcpOptions, options);
    STORMSIM_FIELD(TcpHeaders, tcp);
    STORMSIM_FIELD(bool, retransmission);
    STORMSIM_ARRAY(u8, reserved, 3);
};

/// Has a whole FPDU made, and a slice of it sent.
struct FpduCommand {
    STORMSIM_RECORD(FpduCommand);
    STORMSIM_FIELD(TcpPath, path);
    STORMSIM_FIELD(DdpHeader, header);
    STORMSIM_FIELD(TcpHeaders, tcp);
    STORMSIM_FIELD(MpaFraming, framing);
    STORMSIM_FIELD(u16, skip);
    STORMSIM_FIELD(u16, bytes);
    STORMSIM_FIELD(u8, fragment_count);
    STORMSIM_FIELD(bool, unframed);  ///< The payload is sent as it is, and `ulpdu_bytes` is its length
    STORMSIM_FIELD(bool, retransmission);
    STORMSIM_FIELD(bool, hold);  ///< Nagle: keep the segment back, for the QP's next command to join
};

struct SendFpdu {
    STORMSIM_MESSAGE(SendFpdu, PacketBuilder);
    STORMSIM_FIELD(FpduCommand, command);
    STORMSIM_ARRAY(Fragment, fragments, kMostFragments);
};

/// Follows a command for a whole FPDU from the same activation, and asks for the message's next of that size.
struct SendNextFpdu {
    STORMSIM_MESSAGE(SendNextFpdu, PacketBuilder);
    STORMSIM_FIELD(u32, fragment_count);
    STORMSIM_FIELD(u32, reserved);
    STORMSIM_ARRAY(Fragment, fragments, kMostFragments);
};

struct SendInlineFpdu {
    STORMSIM_MESSAGE(SendInlineFpdu, PacketBuilder);
    STORMSIM_FIELD(FpduCommand, command);
    STORMSIM_ARRAY(u64, payload, kMostIwarpInlineBytes / 8);
};

/// Sends a whole frame from host memory. It pins its key generation until it has been read.
struct SendRawFrame {
    STORMSIM_MESSAGE(SendRawFrame, PacketBuilder);
    STORMSIM_FIELD(Fragment, frame);
};

enum class StreamTimer : u8 {
    Retransmit,  ///< Also the probe of a closed window
    DelayedAck,
    Idle,  ///< Keep-alive, and the limits on closing
};
inline constexpr u32 kStreamTimers = raw(StreamTimer::Idle) + 1;

/// Zero microseconds stops it.
struct SetStreamTimer {
    STORMSIM_MESSAGE(SetStreamTimer, Timers);
    STORMSIM_FIELD(u32, microseconds);
    STORMSIM_FIELD(u16, serial);
    STORMSIM_FIELD(StreamTimer, timer);
    STORMSIM_FIELD(u8, reserved);
};

struct StreamTimerExpired {
    STORMSIM_MESSAGE(StreamTimerExpired, TstormTimers);
    STORMSIM_FIELD(Microseconds, now);
    STORMSIM_FIELD(u16, serial);
    STORMSIM_FIELD(StreamTimer, timer);
    STORMSIM_FIELD(u8, reserved);
};

/// SendTurn for an iWARP QP.
struct StreamTurn {
    STORMSIM_MESSAGE(StreamTurn, XstormTurns);
    STORMSIM_FIELD(u32, doorbell);
    STORMSIM_FIELD(Microseconds, now);
    STORMSIM_FIELD(u16, packets);
    STORMSIM_FIELD(bool, rung);
    STORMSIM_FIELD(u8, reserved);
};

/// Comes before a TurnDone: the QP has more to send, and TCP's windows keep it from that.
struct WindowClosed {
    STORMSIM_MESSAGE(WindowClosed, Scheduler);
    STORMSIM_FIELD(u32, reserved);
};

}  // namespace stormsim
