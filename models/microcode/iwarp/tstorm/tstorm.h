#pragma once

// Tstorm's part of iWARP: TCP in both directions, the form and order of FPDUs, and the connection's state.

#include "models/microcode/step.h"

namespace stormsim::microcode::iwarp::tstorm {

// segments.cpp

void segment_arrived(const SegmentArrived& segment, TstormIwarp& qp, Step& step);

// opening.cpp

void create_qp(const TstormCreateQp& command, TstormIwarp& qp, Step& step);
void open_stream(const OpenStream& command, TstormIwarp& qp, Step& step);
void send_startup(const TstormSendStartup& command, TstormIwarp& qp, Step& step);
void start_rdma(const TstormStartRdma& command, TstormIwarp& qp, Step& step);
/// Takes a segment that came in SYN-SENT, all but its frame.
void take_syn(const SegmentArrived& segment, TstormIwarp& qp, Step& step);
/// Our SYN has been acknowledged, and the peer has this window.
void synchronize(TstormIwarp& qp, u32 window, Step& step);
/// False if the command has been refused.
bool try_create(TstormIwarp& qp, const QpSettings& settings, Echo echo, Step& step);
/// Refuses the command unless it is allowed.
bool admit(bool allowed, Echo echo, Step& step);

// offload.cpp

void create_hosted_qp(const TstormCreateHostedQp& command, TstormIwarp& qp, Step& step);
void offload(const TstormOffload& command, TstormIwarp& qp, Step& step);
void suspend(const SuspendStream& command, TstormIwarp& qp, Step& step);
void resume(const ResumeStream& command, TstormIwarp& qp, Step& step);
void upload(const UploadStream& command, TstormIwarp& qp, Step& step);
void flush(const TstormFlush& command, TstormIwarp& qp, Step& step);
void echo_event(const EchoEvent& command, TstormIwarp& qp, Step& step);

// repair.cpp

/// Whether the host holds, or may soon hold, bytes that Ustorm has not had.
inline bool host_has_bytes(const TcpReceiver& receiver) {
    return receiver.framed != receiver.expected || precedes(receiver.framed, receiver.needed) ||
           receiver.with_host > 0;
}
void leave_to_host(const SegmentArrived& segment, SequenceRange range, TstormIwarp& qp, Step& step);
void exception_taken(const ExceptionTaken& answer, TstormIwarp& qp, Step& step);
void take_repaired(const SegmentArrived& segment, TstormIwarp& qp, Step& step);

// closing.cpp

void close_stream(const CloseStream& command, TstormIwarp& qp, Step& step);
void host_terminate(const TstormTerminate& command, TstormIwarp& qp, Step& step);
void stop_qp(const TstormStopQp& command, TstormIwarp& qp, Step& step);
void stream_fault(const StreamFault& fault, TstormIwarp& qp, Step& step);
void qp_fault(const QpFault& fault, TstormIwarp& qp, Step& step);
/// Ends the connection with a Terminate, or with a reset where none can be sent.
void terminate(TstormIwarp& qp, const Offence& offence, Step& step);
void take_terminate(const FpduView& fpdu, TstormIwarp& qp, Step& step);
/// Ends it at once, with ConnectionReset or ConnectionLost.
void lose_connection(TstormIwarp& qp, Cause cause, Step& step, Nuance nuance = Nuance::None);
/// The peer's FIN is next in its stream.
void take_fin(TstormIwarp& qp, Step& step);
void fin_sent(TstormIwarp& qp);
void everything_acknowledged(TstormIwarp& qp, Step& step);
void idle_timer_expired(Microseconds now, TstormIwarp& qp, Step& step);

// sender.cpp

/// The segment acknowledges nothing that has not been sent.
void take_acknowledgement(const SegmentArrived& segment, TstormIwarp& qp, Step& step);
void segments_sent(const SegmentsSent& note, TstormIwarp& qp, Step& step);
/// Tells Xstorm what it may send now.
void grant_window(TstormIwarp& qp, Step& step);
void order_control(TstormIwarp& qp, Control control, Step& step, TcpSequence reset_sequence = {});
void retransmit_timer_expired(TstormIwarp& qp, Step& step);

// timers.cpp

void start_timer(TstormIwarp& qp, StreamTimer timer, u32 microseconds, Step& step);
void stop_timer(TstormIwarp& qp, StreamTimer timer, Step& step);
/// Runs it afresh while something is unacknowledged or waits for a closed window, and stops it otherwise.
void restart_retransmit_timer(TstormIwarp& qp, Step& step);
/// From the estimates of the round trip.
void set_rto(TstormIwarp& qp);
void sample_round_trip(TstormIwarp& qp, u32 microseconds);
void timer_expired(const StreamTimerExpired& expiry, TstormIwarp& qp, Step& step);

// receiver.cpp

/// Takes the payload and the FIN of a segment that starts within the window or overlaps its start.
void take_payload(const SegmentArrived& segment, TstormIwarp& qp, Step& step);
void deframed(const Deframed& report, TstormIwarp& qp, Step& step);
/// Moves on as far as the bytes are there, and says whether an ACK is owed for that at once.
bool reach(TcpSequence end, TcpReceiver& receiver, Step& step);
/// Has the stream engine take a frame apart or, without one, a part of the ring.
void deframe(TstormIwarp& qp, FrameHandle frame, SequenceRange range, Step& step);
/// What follows any progress of the stream.
void conclude(TstormIwarp& qp, Urgency urgency, Step& step);
/// Has the stream engine look at the ring if a whole FPDU may be there.
void frame_spilled(TstormIwarp& qp, Step& step);
/// Does nothing while the stream engine is at work, whose report brings an acknowledgement.
void acknowledge(TstormIwarp& qp, Urgency urgency, Step& step);

// ddp_checks.cpp

void take_fpdu(const FpduView& fpdu, FpduVerdict verdict, FrameHandle frame, const AckState& ack,
               TstormIwarp& qp, Step& step);
void fpdu_framed(const FpduFramed& framed, TstormIwarp& qp, Step& step);

/// Whether a message still matters to the connection.
inline bool is_live(const TstormIwarp& qp, Step& step) {
    if (step.is_stale(qp.common) || qp.state == TcpState::Unused || qp.state == TcpState::Closed) {
        step.took(Branch::Ignored);
        return false;
    }
    return true;
}

inline bool is_synchronized(const TstormIwarp& qp) { return qp.state >= TcpState::Established; }

inline bool takes_fpdus(const TstormIwarp& qp) {
    return qp.mode == StreamMode::Rdma || qp.mode == StreamMode::Closing;
}

/// RCV.NXT.
inline TcpSequence next_expected(const TcpReceiver& receiver) {
    return receiver.expected + (receiver.fin_taken ? 1 : 0);
}

/// Sends a marker on its way. The caller may fill in more.
inline StreamMarker& mark(const TstormIwarp& qp, Milestone milestone, Step& step) {
    auto& marker = step.start<UstormMarker>();
    marker = {};
    marker.milestone = milestone;
    marker.tcp_state = qp.state;
    return marker;
}

inline void answer_with(StreamMarker& marker, Echo echo) {
    marker.echo = echo;
    marker.commanded = true;
}

}  // namespace stormsim::microcode::iwarp::tstorm
