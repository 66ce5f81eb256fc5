#pragma once

// An iWARP QP's context. As for RoCE, `scratch` exists on chip only and is zero after a load.

#include "models/context/datagram_messages.h"
#include "models/context/object_messages.h"
#include "models/context/stream_messages.h"

namespace stormsim {

/// Ranges in order, none touching another.
template <u32 Capacity>
struct RangeSet {
    STORMSIM_RECORD(RangeSet);
    STORMSIM_ARRAY(SequenceRange, ranges, Capacity);
    STORMSIM_FIELD(u32, count);
};

/// What becomes of the bytes that arrive.
enum class StreamMode : u8 { Startup, Rdma, Closing, Discarding };

enum class Recovery : u8 { None, Fast, Timeout };

struct TcpSender {
    STORMSIM_RECORD(TcpSender);
    using Scoreboard = RangeSet<8>;
    STORMSIM_FIELD(Scoreboard, sacked);
    STORMSIM_FIELD(TcpSequence, unacknowledged);
    STORMSIM_FIELD(TcpSequence, sent);
    STORMSIM_FIELD(TcpSequence, limit);            ///< As Xstorm last heard it
    STORMSIM_FIELD(TcpSequence, window_sequence);  ///< Of the segment that `window` came in
    STORMSIM_FIELD(u32, window);
    STORMSIM_FIELD(u32, congestion_window);
    STORMSIM_FIELD(u32, threshold);
    STORMSIM_FIELD(u32, credit);  ///< Bytes acknowledged towards the next step of congestion avoidance
    STORMSIM_FIELD(TcpSequence, recover);  ///< Recovery ends when this is acknowledged
    STORMSIM_FIELD(TcpSequence, lost);     ///< What has not arrived before this counts as lost
    STORMSIM_FIELD(TcpSequence, resent);
    STORMSIM_FIELD(TcpSequence, timed);
    STORMSIM_FIELD(Microseconds, timed_at);
    STORMSIM_FIELD(u32, smoothed_rtt);   ///< In eighths of a microsecond; zero before the first sample
    STORMSIM_FIELD(u32, rtt_variation);  ///< In quarters
    STORMSIM_FIELD(u32, rto);
    STORMSIM_FIELD(u16, duplicates);
    STORMSIM_FIELD(u8, backoff);
    STORMSIM_FIELD(u8, retries_used);
    STORMSIM_FIELD(Recovery, recovery);
    STORMSIM_FIELD(bool, timing);
    STORMSIM_FIELD(bool, blocked);
    STORMSIM_FIELD(bool, peer_terminated);
};

struct TcpReceiver {
    STORMSIM_RECORD(TcpReceiver);
    using Islands = RangeSet<8>;
    STORMSIM_FIELD(HostAddress, ring);
    STORMSIM_FIELD(Islands, islands);
    STORMSIM_FIELD(u32, ring_bytes);
    STORMSIM_FIELD(TcpSequence, first);      ///< Of the stream's first byte
    STORMSIM_FIELD(TcpSequence, expected);   ///< Not counting a FIN
    STORMSIM_FIELD(TcpSequence, committed);  ///< Every whole FPDU before this has gone to Ustorm
    STORMSIM_FIELD(TcpSequence, target);     ///< What `committed` becomes when the stream engine gets there
    STORMSIM_FIELD(TcpSequence, framed);     ///< From here on the bytes are in the ring
    STORMSIM_FIELD(TcpSequence, needed);
    STORMSIM_FIELD(TcpSequence, edge);  ///< Of the window
    STORMSIM_FIELD(TcpSequence, acknowledged);
    STORMSIM_FIELD(TcpSequence, newest);  ///< Lies in the island that grew last
    STORMSIM_FIELD(TcpSequence, fin);
    STORMSIM_FIELD(u32, recent_timestamp);
    STORMSIM_FIELD(Microseconds, heard_at);
    STORMSIM_FIELD(u32, in_engine);  ///< Deframe commands under way
    STORMSIM_FIELD(u8, unacknowledged_segments);
    STORMSIM_FIELD(u8, probes_sent);
    STORMSIM_FIELD(bool, reading_ring);
    STORMSIM_FIELD(bool, has_fin);
    STORMSIM_FIELD(bool, fin_taken);
    STORMSIM_FIELD(bool, reset_waits);   ///< For the stream engine
    STORMSIM_FIELD(bool, peer_aligns);   ///< Its latest segment in order was one FPDU
    STORMSIM_FIELD(bool, holding);       ///< The parser keeps its segments back
    STORMSIM_FIELD(bool, host_repairs);  ///< The host does what the ring and the stream engine would
    STORMSIM_FIELD(u8, reserved);
    STORMSIM_FIELD(u16, with_host);  ///< Segments on their way to it
};

struct DdpReceiver {
    STORMSIM_RECORD(DdpReceiver);
    STORMSIM_FIELD(TcpSequence, origin);  ///< Of the first FPDU
    STORMSIM_FIELD(MpaFraming, framing);
    STORMSIM_FIELD(u32, send_msn);
    STORMSIM_FIELD(u32, read_msn);
    STORMSIM_FIELD(u32, send_offset);
    STORMSIM_FIELD(RdmaVersion, version);
    STORMSIM_FIELD(Rtr, rtr);  ///< That is awaited
    STORMSIM_FIELD(bool, awaits_first);
    STORMSIM_FIELD(bool, send_open);
    STORMSIM_FIELD(bool, write_open);
    STORMSIM_ARRAY(u8, reserved, 3);
};

/// What Tstorm needs where the host has a part in the connection.
struct Hosting {
    STORMSIM_RECORD(Hosting);
    STORMSIM_FIELD(TcpPath, path);
    STORMSIM_FIELD(HostAddress, frame_buffer);
    STORMSIM_FIELD(HostAddress, partial_buffer);
    STORMSIM_FIELD(u32, exception_qp);
    STORMSIM_FIELD(bool, is_datagram);
    STORMSIM_FIELD(bool, host_terminates);
    STORMSIM_FIELD(bool, was_aborted);
    STORMSIM_FIELD(u8, reserved);
};

struct TstormIwarp {
    STORMSIM_RECORD(TstormIwarp);
    STORMSIM_FIELD(QpCommon, common);
    STORMSIM_FIELD(u64, handle);
    STORMSIM_FIELD(TcpReceiver, receiver);
    STORMSIM_FIELD(TcpSettings, settings);
    STORMSIM_FIELD(TcpTerms, terms);
    STORMSIM_FIELD(TcpSender, sender);
    STORMSIM_FIELD(DdpReceiver, ddp);
    STORMSIM_ARRAY(u16, timer_serials, kStreamTimers);
    STORMSIM_ARRAY(bool, timer_runs, kStreamTimers);
    STORMSIM_FIELD(TcpState, state);
    STORMSIM_FIELD(StreamMode, mode);
    STORMSIM_FIELD(bool, startup_sent);
    STORMSIM_FIELD(bool, is_ipv4);
    STORMSIM_FIELD(bool, suspended);
    STORMSIM_FIELD(bool, frozen);
    STORMSIM_FIELD(bool, terminating);
    STORMSIM_FIELD(Hosting, hosting);
};

/// What Ustorm is waiting for a reply about.
enum class FpduStage : u8 { Placing, Refilling, Invalidating };

struct UstormIwarpScratch {
    STORMSIM_RECORD(UstormIwarpScratch);
    STORMSIM_FIELD(InboundFpdu, fpdu);
    STORMSIM_FIELD(Gathering, gathering);
    STORMSIM_FIELD(Translation, responder_pages);
    STORMSIM_FIELD(Translation, requester_pages);
    STORMSIM_FIELD(ReceiveRequest, receive);
    STORMSIM_FIELD(ReceivePrefetch, prefetch);
    STORMSIM_FIELD(KeyWork, key_work);
    STORMSIM_FIELD(InboundDatagram, datagram);
    STORMSIM_FIELD(u32, placed);  ///< Of the FPDU in hand
    STORMSIM_FIELD(FpduStage, stage);
    STORMSIM_ARRAY(u8, reserved, 3);
};

struct UstormIwarp {
    STORMSIM_RECORD(UstormIwarp);
    using Sinks = SpillQueue<ReadSink, 2>;
    STORMSIM_FIELD(QpCommon, common);
    STORMSIM_FIELD(u64, handle);
    STORMSIM_FIELD(WorkRing, ring);
    STORMSIM_FIELD(SharedReceive, shared);
    STORMSIM_FIELD(Sinks, sinks);
    STORMSIM_FIELD(CqNumber, receive_cq);
    STORMSIM_FIELD(SrqNumber, srq);
    STORMSIM_FIELD(u32, sink_offset);
    STORMSIM_FIELD(QpRights, rights);
    STORMSIM_FIELD(bool, failed);  ///< Tstorm has been told, and its marker is still to come
    STORMSIM_FIELD(bool, is_datagram);
    STORMSIM_FIELD(bool, host_flushes);
    STORMSIM_FIELD(UstormIwarpScratch, scratch);
};

enum class Outgoing : u8 { None, Streaming, Startup, Rtr, Request, Read, KeyChange, Response, Terminate };

constexpr bool has_wqe(Outgoing kind) {
    return kind == Outgoing::Request || kind == Outgoing::Read || kind == Outgoing::Streaming;
}

/// A message of our stream, with enough to make its bytes again.
struct LoggedMessage {
    STORMSIM_RECORD(LoggedMessage);
    static constexpr hmc::Object kObject = hmc::Object::SentRequest;
    STORMSIM_FIELD(u32, stream_bytes);
    STORMSIM_FIELD(u32, place);  ///< Its WQE's position, or the number of the peer's Read
    STORMSIM_FIELD(u32, msn);
    STORMSIM_FIELD(u16, request_number);
    STORMSIM_FIELD(Outgoing, kind);
    STORMSIM_FIELD(u8, report);  ///< kSignalled, and below it SendRequest::opcode

    static constexpr u8 kSignalled = 0x80;
    /// Where each request has a CQE, `place` has its WQE's size in kPositionUnits from this bit up.
    static constexpr u32 kSizeShift = 28;

    [[nodiscard]] constexpr u32 position() const { return place & ((1U << kSizeShift) - 1); }
};

/// The messages that have not been retired. They lie end to end in the stream, and the open one comes last.
struct MessageLog {
    STORMSIM_RECORD(MessageLog);
    using Entries = SpillQueue<LoggedMessage, 8>;
    STORMSIM_FIELD(Entries, entries);
    STORMSIM_FIELD(LoggedMessage, open);
    // These four count the stream's bytes. A Read that awaits its response can keep more than 4 GiB here.
    STORMSIM_FIELD(u64, start);  ///< Of the oldest
    STORMSIM_FIELD(u64, acknowledged);
    STORMSIM_FIELD(u64, retirable);
    STORMSIM_FIELD(u64, cursor_start);
    STORMSIM_FIELD(u32, retired);  ///< Messages
    STORMSIM_FIELD(u32, cursor);   ///< The message that was sent again last, counting as `retired` does
    STORMSIM_FIELD(TcpSequence, open_start);
    STORMSIM_FIELD(TcpSequence, fpdu_start);  ///< With `open_offset`, of the open message's next FPDU
    STORMSIM_FIELD(u32, open_offset);
    STORMSIM_FIELD(u32, reserved);
};

struct XstormTcp {
    STORMSIM_RECORD(XstormTcp);
    using Orders = RangeSet<4>;
    STORMSIM_FIELD(TcpPath, path);
    STORMSIM_FIELD(TcpTerms, terms);
    STORMSIM_FIELD(StreamAck, ack);
    STORMSIM_FIELD(AckState, withheld);  ///< Until our Terminate has gone
    STORMSIM_FIELD(Orders, resend);
    STORMSIM_FIELD(TcpSequence, resent);
    STORMSIM_FIELD(TcpSequence, initial);
    STORMSIM_FIELD(TcpSequence, acknowledged);
    STORMSIM_FIELD(TcpSequence, sent);  ///< Not counting the FIN
    STORMSIM_FIELD(TcpSequence, limit);
    STORMSIM_FIELD(TcpSequence, announced);  ///< The last acknowledgement that we sent
    STORMSIM_FIELD(TcpSequence, reset_sequence);
    STORMSIM_FIELD(Microseconds, sent_at);
    STORMSIM_FIELD(u32, rto);
    STORMSIM_FIELD(u16, held);  ///< Bytes before `sent` that the packet builder keeps back
    STORMSIM_FIELD(u8, duplicates_owed);
    STORMSIM_FIELD(Control, control);  ///< That is owed
    STORMSIM_FIELD(bool, ack_owed);
    STORMSIM_FIELD(bool, fin_owed);
    STORMSIM_FIELD(bool, fin_sent);
    STORMSIM_FIELD(bool, syn_sent);
    STORMSIM_FIELD(bool, passive);
    STORMSIM_FIELD(bool, signalled);  ///< An AnswerTurn is on its way
    STORMSIM_FIELD(bool, blocked);
    STORMSIM_FIELD(bool, has_withheld);
    STORMSIM_FIELD(u32, reserved);
};

enum class SendPhase : u8 {
    Unopened,
    Datagram,  ///< For good
    Opening,
    Startup,
    Rdma,
    Halted,  ///< Until the host says how the connection is to end
    Terminating,
    Closing,
    Ended
};

struct RdmapSender {
    STORMSIM_RECORD(RdmapSender);
    STORMSIM_FIELD(WorkRing, ring);
    STORMSIM_FIELD(RdmaSettings, settings);
    STORMSIM_FIELD(Fragment, startup);  ///< Or, of an offloaded connection, the Terminate that the host built
    STORMSIM_FIELD(SpillRing, peer_reads);
    STORMSIM_FIELD(TcpSequence, origin);  ///< Of the first FPDU
    STORMSIM_FIELD(u32, send_msn);
    STORMSIM_FIELD(u32, read_msn);
    STORMSIM_FIELD(u32, finished);  ///< Requests
    STORMSIM_FIELD(u32, reported);  ///< Requests that a CQE has covered
    STORMSIM_FIELD(u32, reads_started);
    STORMSIM_FIELD(u32, reads_placed);
    STORMSIM_FIELD(u32, reads_retired);
    STORMSIM_FIELD(u32, reads_accepted);  ///< This and the next two count the peer's
    STORMSIM_FIELD(u32, reads_answered);
    STORMSIM_FIELD(u32, answers_retired);
    STORMSIM_FIELD(u32, failed_request);
    STORMSIM_FIELD(Cause, failure);  ///< Of `failed_request`, to raise when its turn comes
    STORMSIM_FIELD(bool, startup_owed);
    STORMSIM_FIELD(bool, rtr_owed);
    STORMSIM_FIELD(bool, may_send);
    STORMSIM_FIELD(bool, waits);  ///< The next request does, for earlier ones
    STORMSIM_FIELD(bool, responded_last);
    STORMSIM_FIELD(bool, fault_raised);
    STORMSIM_FIELD(bool, retiring_signalled);
};

/// What Xstorm is waiting for a reply about.
enum class SendStage : u8 { Pages, PeerRead, LogEntry, Retiring };

struct XstormIwarpScratch {
    STORMSIM_RECORD(XstormIwarpScratch);
    STORMSIM_FIELD(Gathering, gathering);
    STORMSIM_FIELD(Translation, requester_pages);
    STORMSIM_FIELD(Translation, responder_pages);
    STORMSIM_FIELD(SendRequest, request);
    STORMSIM_FIELD(SendPrefetch, prefetch);
    STORMSIM_FIELD(WorkRing, resend_ring);
    STORMSIM_FIELD(PeerRead, read);
    STORMSIM_FIELD(LoggedMessage, entry);
    STORMSIM_FIELD(KeyWork, key_work);
    STORMSIM_FIELD(OutboundDatagram, datagram);
    STORMSIM_FIELD(u32, read_number);   ///< Of `read`, plus one; zero if that means nothing
    STORMSIM_FIELD(u32, entry_number);  ///< Likewise of `entry`
    STORMSIM_FIELD(Microseconds, now);
    STORMSIM_FIELD(Echo, echo);  ///< With `milestone` and `commanded`, of the marker that ends the connection
    STORMSIM_FIELD(Milestone, milestone);
    STORMSIM_FIELD(bool, commanded);
    STORMSIM_FIELD(u8, budget);
    STORMSIM_FIELD(SendStage, stage);
    STORMSIM_FIELD(bool, responding);   ///< Which translation is in hand
    STORMSIM_FIELD(bool, resending);    ///< `request` and `prefetch` belong to `resend_ring`
    STORMSIM_FIELD(AsyncEvent, event);  ///< With `event_cause`, to raise after the flush
    STORMSIM_FIELD(Cause, event_cause);
    STORMSIM_FIELD(Nuance, event_nuance);
    STORMSIM_ARRAY(u8, reserved, 7);
};

struct XstormIwarp {
    STORMSIM_RECORD(XstormIwarp);
    STORMSIM_FIELD(QpCommon, common);
    STORMSIM_FIELD(u64, handle);
    STORMSIM_FIELD(CqNumber, send_cq);
    STORMSIM_FIELD(CqNumber, receive_cq);
    STORMSIM_FIELD(XstormTcp, tcp);
    STORMSIM_FIELD(MessageLog, log);
    STORMSIM_FIELD(RdmapSender, rdmap);
    STORMSIM_FIELD(Offence, offence);
    STORMSIM_FIELD(SendPhase, phase);
    STORMSIM_FIELD(QpRights, rights);
    /// Unless None, a close waits to learn whether the QP has work, and then fails with this.
    STORMSIM_FIELD(Cause, pending_close);
    STORMSIM_FIELD(bool, suspended);
    STORMSIM_FIELD(QpPolicy, policy);
    STORMSIM_FIELD(u32, unfinished_position);  ///< Of the oldest such request, where each has a CQE
    STORMSIM_FIELD(u16, largest_datagram);
    STORMSIM_FIELD(TcpState, tcp_state);     ///< As the latest marker had it
    STORMSIM_FIELD(Nuance, failure_nuance);  ///< Of `rdmap.failure`
    STORMSIM_FIELD(bool, heard_fpdu);
    STORMSIM_FIELD(bool, may_stream);   ///< It was offloaded, and has sent no FPDU yet
    STORMSIM_FIELD(bool, fin_follows);  ///< The host's Terminate
    STORMSIM_FIELD(bool, retiring);     ///< A RetireMore is on its way

    STORMSIM_FIELD(XstormIwarpScratch, scratch);
};

}  // namespace stormsim
