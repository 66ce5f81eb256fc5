#pragma once

// Xstorm's part of iWARP. Our stream is a row of whole messages: requests, Read Responses and the few of MPA
// and RDMAP themselves. A log of them says what lies where, so any byte can be made again from host memory.

#include "models/microcode/step.h"

namespace stormsim::microcode::iwarp::xstorm {

// turns.cpp

void send_turn(const StreamTurn& turn, XstormIwarp& qp, Step& step);
void key_arrived(const KeySnapshot& reply, XstormIwarp& qp, Step& step);
void hmc_data_arrived(const HmcData& reply, XstormIwarp& qp, Step& step);
void wqes_arrived(const HostData& reply, XstormIwarp& qp, Step& step);
void key_changed(const KeyChanged& reply, XstormIwarp& qp, Step& step);
/// Asks for a turn if there is something to send.
void want_turn(XstormIwarp& qp, Step& step);

// messages.cpp

/// The message that would be opened next. For any request it is Request.
Outgoing next_message(const XstormIwarp& qp);
/// Refused means that none was opened: there is none, or it has to wait, or it has failed.
Progress open_message(XstormIwarp& qp, Step& step);
void close_message(XstormIwarp& qp, Step& step);
/// Ends the open message with the FPDU that is under way, if any.
void cut_message(XstormIwarp& qp);
/// Takes the outcome of the current request's change of a key.
void finish_key_change(XstormIwarp& qp, Cause cause, Step& step);
/// Halts the send queue at its current request, which fails once all before it have finished.
void fail_request(XstormIwarp& qp, Cause cause, Nuance nuance, Step& step);
/// Raises that failure, if its turn has come.
void raise_failure(XstormIwarp& qp, Step& step);
void refuse_read(XstormIwarp& qp, const PeerRead& read, Cause cause, Nuance nuance, Step& step);
void peer_read_accepted(const PeerReadAccepted& accepted, XstormIwarp& qp, Step& step);

// log.cpp

/// The message that holds a byte which is unacknowledged, and in `start` where it begins. Null while waiting
/// for a reply.
const LoggedMessage* find_message(XstormIwarp& qp, TcpSequence sequence, TcpSequence& start, Step& step);
/// Drops the messages that are done with, and completes their requests. It may wait for a reply.
void retire(XstormIwarp& qp, Step& step);
void read_placed(const ReadPlaced& placed, XstormIwarp& qp, Step& step);
/// Reports the requests that have finished. `status` is that of the last.
Completion& complete_requests(XstormIwarp& qp, Status status, Cause cause, Step& step);
/// Finishes the oldest request, which this describes.
void finish_request(XstormIwarp& qp, const LoggedMessage& request, Step& step);
void retire_more(const RetireMore& signal, XstormIwarp& qp, Step& step);

// control_segments.cpp

void send_window(const SendWindow& window, XstormIwarp& qp, Step& step);
void take_ack(const XstormAck& ack, XstormIwarp& qp, Step& step);
void answer_turn(const AnswerTurn& turn, XstormIwarp& qp, Step& step);
/// Asks for an AnswerTurn if a segment without payload is due.
void want_answer_turn(XstormIwarp& qp, Step& step);
/// The headers of our next segment, which carries the latest acknowledgement.
TcpHeaders headers_for(XstormTcp& tcp, TcpSequence sequence, TcpFlags flags);
/// Lets out the acknowledgement that was waiting for our Terminate.
void release_withheld(XstormIwarp& qp, Step& step);
/// Has the packet builder send the segment that it keeps back.
void release_held(XstormIwarp& qp, Step& step);

// states.cpp

void create_qp(const XstormCreateQp& command, XstormIwarp& qp, Step& step);
void set_up(XstormIwarp& qp, const QpSettings& settings, Step& step);
void stream_opened(const StreamOpened& opened, XstormIwarp& qp, Step& step);
void send_startup(const XstormSendStartup& command, XstormIwarp& qp, Step& step);
void start_rdma(const XstormStartRdma& command, XstormIwarp& qp, Step& step);
/// Sends our FIN, or fails with this cause if the QP has work.
void close(XstormIwarp& qp, Cause if_busy, Step& step);
void take_marker(const XstormMarker& marker, XstormIwarp& qp, Step& step);
void take_own_marker(const OwnMarker& marker, XstormIwarp& qp, Step& step);
void finish_ending(const KeysRetired& reply, XstormIwarp& qp, Step& step);
void take_doorbell(XstormIwarp& qp, u32 doorbell, Step& step);
/// Stops sending and has the connection reset, when bytes of the stream cannot be made.
void break_down(XstormIwarp& qp, Step& step);

// offload.cpp

void create_hosted_qp(const XstormCreateHostedQp& command, XstormIwarp& qp, Step& step);
void offload(const XstormOffload& command, XstormIwarp& qp, Step& step);
void host_terminate(const XstormTerminate& command, XstormIwarp& qp, Step& step);
void flush(const XstormFlush& command, XstormIwarp& qp, Step& step);

/// How scratch names the ring entry that it holds. It is never zero, which names none.
constexpr u32 entry_tag(u32 number) { return number | (1U << 31U); }

inline u16 mulpdu_of(const RdmaSettings& settings, const TcpTerms& terms) {
    return settings.mulpdu != 0
               ? settings.mulpdu
               : static_cast<u16>(lesser(mulpdu_for(terms.mss, settings.send_markers), kLargestMulpdu));
}

inline MpaFraming framing_at(const RdmapSender& rdmap, TcpSequence sequence) {
    return MpaFraming{0, rdmap.settings.send_markers, rdmap.settings.crc}.after(
        distance(rdmap.origin, sequence));
}

}  // namespace stormsim::microcode::iwarp::xstorm
