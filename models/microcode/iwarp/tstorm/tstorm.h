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
/// Refuses the command unless it is allowed.
bool admit(bool allowed, Echo echo, Step& step);

// closing.cpp

void close_stream(const CloseStream& command, TstormIwarp& qp, Step& step);
void stop_qp(const TstormStopQp& command, TstormIwarp& qp, Step& step);
void stream_fault(const StreamFault& fault, TstormIwarp& qp, Step& step);
void qp_fault(const QpFault& fault, TstormIwarp& qp, Step& step);
/// Ends the connection with a Terminate, or with a reset where none can be sent.
void terminate(TstormIwarp& qp, const Offence& offence, Step& step);
void take_terminate(const FpduView& fpdu, TstormIwarp& qp, Step& step);
/// Ends it at once, with ConnectionReset or ConnectionLost.
void lose_connection(TstormIwarp& qp, Cause cause, Step& step);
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
void sample_round_trip(TstormIwarp& qp, u32 microseconds);
void timer_expired(const StreamTimerExpired& expiry, TstormIwarp& qp, Step& step);

// receiver.cpp

/// Takes the payload and the FIN of a segment that starts within the window or overlaps its start.
void take_payload(const SegmentArrived& segment, TstormIwarp& qp, Step& step);
void deframed(const Deframed& report, TstormIwarp& qp, Step& step);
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

/// RCV.NXT.
inline TcpSequence next_expected(const TcpReceiver& receiver) {
    return receiver.expected + (receiver.fin_taken ? 1 : 0);
}

/// Sends a marker on its way. The caller may fill in more.
inline StreamMarker& mark(Milestone milestone, Step& step) {
    auto& marker = step.start<UstormMarker>();
    marker = {};
    marker.milestone = milestone;
    return marker;
}

}  // namespace stormsim::microcode::iwarp::tstorm
