#pragma once

// Messages between the storms about an iWARP QP.

#include "models/context/control_messages.h"
#include "models/context/stream_block_messages.h"
#include "models/context/transport_messages.h"

namespace stormsim {

STORMSIM_RELAY(OpenStream, CommandWith<OpenSettings>, TstormControl);
STORMSIM_RELAY(TstormSendStartup, CommandWith<StartupSettings>, TstormControl);
STORMSIM_RELAY(XstormSendStartup, CommandWith<StartupSettings>, XstormNotes);
STORMSIM_RELAY(TstormStartRdma, CommandWith<RdmaSettings>, TstormControl);
STORMSIM_RELAY(UstormStartRdma, CommandWith<RdmaSettings>, UstormInput);
STORMSIM_RELAY(XstormStartRdma, CommandWith<RdmaSettings>, XstormNotes);
STORMSIM_RELAY(CloseStream, CommandWith<CloseSettings>, TstormControl);

/// The options that both ends have, or before an active open has been answered those that we offer.
struct TcpTerms {
    STORMSIM_RECORD(TcpTerms);
    STORMSIM_FIELD(u32, initial_window);  ///< Bytes
    STORMSIM_FIELD(u16, mss);             ///< The most payload in one of our segments
    STORMSIM_FIELD(u16, announced_mss);
    STORMSIM_FIELD(u8, send_scale);  ///< Of the windows that the peer sends
    STORMSIM_FIELD(u8, receive_scale);
    STORMSIM_FIELD(bool, scaled);
    STORMSIM_FIELD(bool, timestamps);
    STORMSIM_FIELD(bool, sack);
    STORMSIM_FIELD(bool, nagle);
    STORMSIM_FIELD(u16, reserved);
};

enum class Urgency : u8 {
    None,       ///< Xstorm need not hear of it
    Later,      ///< It rides on the next segment
    Now,        ///< It needs a segment, unless one has carried it already
    Duplicate,  ///< It needs a segment of its own
};

/// What our segments say about the peer's stream.
struct AckState {
    STORMSIM_RECORD(AckState);
    STORMSIM_FIELD(TcpSequence, next);
    STORMSIM_FIELD(u32, echo);
    STORMSIM_FIELD(u16, window);
    STORMSIM_FIELD(Urgency, urgency);
    STORMSIM_FIELD(u8, sack_count);
};

/// As many as fit beside timestamps.
inline constexpr u32 kSentSackBlocks = 3;

/// It goes by way of Ustorm, behind the FPDUs that it covers. It may end before `sacks`.
struct StreamAck {
    STORMSIM_RECORD(StreamAck);
    STORMSIM_FIELD(AckState, state);
    STORMSIM_ARRAY(SequenceRange, sacks, kSentSackBlocks);
};

STORMSIM_RELAY(UstormAck, StreamAck, UstormInput);
STORMSIM_RELAY(XstormAck, StreamAck, XstormNotes);

struct StreamOpened {
    STORMSIM_MESSAGE(StreamOpened, XstormNotes);
    STORMSIM_FIELD(TcpPath, path);
    STORMSIM_FIELD(TcpTerms, terms);
    STORMSIM_FIELD(AckState, ack);
    STORMSIM_FIELD(TcpSequence, initial_sequence);
    STORMSIM_FIELD(Echo, echo);
    STORMSIM_FIELD(Opening, opening);
    STORMSIM_FIELD(u8, traffic_class);
    STORMSIM_FIELD(u16, reserved);
};

/// A segment without payload that Tstorm wants sent.
enum class Control : u8 { None, Syn, Probe, Reset };

/// What Tstorm lets Xstorm send.
struct SendWindow {
    STORMSIM_MESSAGE(SendWindow, XstormNotes);
    STORMSIM_FIELD(TcpSequence, acknowledged);
    STORMSIM_FIELD(TcpSequence, limit);
    STORMSIM_FIELD(SequenceRange, resend);  ///< Empty if nothing is to be sent again. For Reset, its number
    STORMSIM_FIELD(u32, rto);
    STORMSIM_FIELD(Control, control);
    STORMSIM_FIELD(bool, new_recovery);  ///< Earlier orders to resend no longer count
    STORMSIM_FIELD(bool, completes);     ///< False once the peer has sent a Terminate
    STORMSIM_FIELD(u8, reserved);
};

struct SegmentsSent {
    STORMSIM_MESSAGE(SegmentsSent, TstormNotes);
    STORMSIM_FIELD(TcpSequence, sent);
    STORMSIM_FIELD(Microseconds, now);  ///< Unless it is the FIN
    STORMSIM_FIELD(bool, fin);
    STORMSIM_FIELD(bool, blocked);     ///< More is waiting for the window
    STORMSIM_FIELD(bool, after_idle);  ///< Nothing had been sent for longer than the RTO
    STORMSIM_FIELD(u8, reserved);
};

/// A Read Request of the peer's.
struct PeerRead {
    STORMSIM_RECORD(PeerRead);
    static constexpr hmc::Object kObject = hmc::Object::InboundRead;
    STORMSIM_FIELD(Sge, source);
    STORMSIM_FIELD(VirtualAddress, sink_address);
    STORMSIM_FIELD(Key, sink_key);
    STORMSIM_FIELD(u32, msn);
};

/// An FPDU whose form and order are right.
struct InboundFpdu {
    STORMSIM_MESSAGE(InboundFpdu, UstormInput);
    STORMSIM_FIELD(DdpHeader, header);
    STORMSIM_FIELD(AckState, ack);
    STORMSIM_FIELD(FrameHandle, frame);  ///< None if there is nothing to place
    STORMSIM_FIELD(PeerRead, read);      ///< The message ends before this unless it is a Read Request
};

struct PeerReadAccepted {
    STORMSIM_MESSAGE(PeerReadAccepted, XstormNotes);
    STORMSIM_FIELD(PeerRead, read);
};

/// Where the response to one of our Reads belongs.
struct ReadSink {
    STORMSIM_RECORD(ReadSink);
    static constexpr hmc::Object kObject = hmc::Object::OutboundRead;
    STORMSIM_FIELD(Sge, sink);
    STORMSIM_FIELD(bool, invalidates);
    STORMSIM_ARRAY(u8, reserved, 7);
    STORMSIM_ARRAY(u64, reserved_words, 5);
};

struct SinkPosted {
    STORMSIM_MESSAGE(SinkPosted, UstormNotes);
    STORMSIM_FIELD(Sge, sink);
    STORMSIM_FIELD(bool, invalidates);
    STORMSIM_ARRAY(u8, reserved, 7);
};

/// Why a connection ends.
struct Offence {
    STORMSIM_RECORD(Offence);
    STORMSIM_FIELD(DdpHeader, header);
    STORMSIM_FIELD(PeerRead, read);
    STORMSIM_FIELD(TerminateCode, code);  ///< If the host asked for the Terminate
    STORMSIM_FIELD(Cause, cause);
    STORMSIM_FIELD(bool, has_header);
    STORMSIM_FIELD(bool, has_read);
    STORMSIM_FIELD(bool, fails_request);  ///< The oldest unfinished one completes with the cause
    STORMSIM_FIELD(bool, reported);       ///< By a completion, so that no event is needed
    STORMSIM_FIELD(bool, resets);         ///< No Terminate can be sent
    STORMSIM_FIELD(u16, position);        ///< In kPositionUnits, of the WQE at fault
    STORMSIM_FIELD(Nuance, nuance);
    STORMSIM_FIELD(Origin, origin);
    STORMSIM_FIELD(u32, reserved);
};

/// Asks Tstorm to end the connection.
struct StreamFault {
    STORMSIM_MESSAGE(StreamFault, TstormSignals);
    STORMSIM_FIELD(Offence, offence);
};

enum class Milestone : u8 {
    Synchronized,
    StartupData,
    FirstFpdu,
    Suspended,
    Resumed,
    TerminateSent,
    Close,  ///< The host's
    PeerClosed,
    Terminate,
    PeerTerminated,
    Closed,
    Aborted,
    Destroyed,
};

/// A change of the connection's state. It follows the traffic before it through Ustorm and Xstorm.
struct StreamMarker {
    STORMSIM_RECORD(StreamMarker);
    STORMSIM_FIELD(Offence, offence);
    STORMSIM_FIELD(TcpTerms, terms);  ///< Of Synchronized
    STORMSIM_FIELD(u32, detail);      ///< For the event
    STORMSIM_FIELD(Echo, echo);
    STORMSIM_FIELD(Milestone, milestone);
    STORMSIM_FIELD(bool, commanded);  ///< Whether `echo` awaits an answer
    STORMSIM_FIELD(bool, sends_reset);
    STORMSIM_FIELD(TcpState, tcp_state);
    STORMSIM_FIELD(bool, has_frame);  ///< The host has been given the frame that caused it
    STORMSIM_ARRAY(u8, reserved, 3);
};

STORMSIM_RELAY(UstormMarker, StreamMarker, UstormInput);
STORMSIM_RELAY(XstormMarker, StreamMarker, XstormNotes);

/// The payload of the peer's Terminate, for the host. The event TerminateReceived follows it.
struct TerminateArrived {
    STORMSIM_MESSAGE(TerminateArrived, CstormEvents);
    STORMSIM_FIELD(u64, qp_handle);
    STORMSIM_FIELD(u32, bytes);
    STORMSIM_FIELD(u32, reserved);
    STORMSIM_ARRAY(u64, words, 7);
};

}  // namespace stormsim
