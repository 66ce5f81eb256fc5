#pragma once

// What the commands for an iWARP QP's connection carry. A connection is opened, exchanges the host's MPA
// start-up frames in streaming mode, and then starts RDMA.

#include "models/hsi/verbs.h"
#include "models/wire/iwarp.h"

namespace stormsim {

/// Our end's choices. Times are in microseconds.
struct TcpSettings {
    STORMSIM_RECORD(TcpSettings);
    STORMSIM_FIELD(u32, receive_window);
    STORMSIM_FIELD(u32, initial_rto);
    STORMSIM_FIELD(u32, min_rto);
    STORMSIM_FIELD(u32, max_rto);
    STORMSIM_FIELD(u32, ack_delay);
    STORMSIM_FIELD(u32, keep_alive_idle);  ///< Zero sends no probes
    STORMSIM_FIELD(u32, keep_alive_interval);
    STORMSIM_FIELD(u32, close_timeout);   ///< For a close to finish, and of TIME-WAIT
    STORMSIM_FIELD(u16, mss);             ///< To announce, and the most to send
    STORMSIM_FIELD(u16, initial_window);  ///< Segments; zero for RFC 5681's
    STORMSIM_FIELD(u8, retries);
    STORMSIM_FIELD(u8, keep_alive_probes);
    STORMSIM_FIELD(u8, ack_interval);  ///< Segments for one ACK
    STORMSIM_FIELD(u8, traffic_class);
    STORMSIM_FIELD(bool, window_scale);
    STORMSIM_FIELD(bool, timestamps);
    STORMSIM_FIELD(bool, sack);
    STORMSIM_FIELD(bool, nagle);
    STORMSIM_FIELD(bool, ack_on_push);
    STORMSIM_FIELD(u8, duplicate_threshold);  ///< ACKs for a fast retransmit; zero for RFC 5681's three
    STORMSIM_FIELD(bool, drops_out_of_order);
    STORMSIM_FIELD(u8, reserved);
};

/// What the peer's SYN said.
struct PeerSyn {
    STORMSIM_RECORD(PeerSyn);
    STORMSIM_FIELD(TcpSequence, sequence);
    STORMSIM_FIELD(u32, timestamp);
    STORMSIM_FIELD(u16,
                   window);    ///< For Opening::Established, that of its latest segment, still to be scaled
    STORMSIM_FIELD(u16, mss);  ///< Zero if absent
    STORMSIM_FIELD(u8, window_scale);
    STORMSIM_FIELD(bool, has_window_scale);
    STORMSIM_FIELD(bool, has_timestamps);
    STORMSIM_FIELD(bool, sack_permitted);
};

constexpr PeerSyn peer_syn(const TcpHeaders& tcp, const TcpOptions& options) {
    return {tcp.sequence,       tcp.timestamp,         tcp.window,
            options.mss,        options.window_scale,  options.has_window_scale,
            tcp.has_timestamps, options.sack_permitted};
}

enum class Opening : u8 {
    Active,      ///< The chip sends a SYN
    Passive,     ///< The host has seen a SYN, and the chip answers it
    Established  ///< The handshake is over. Our SYN had the scale `window_scale_for(receive_window)`
};

/// A ring this much larger than the window never narrows it, whatever part of an FPDU it holds.
inline constexpr u32 kReassemblySlack = 68 * 1024;
inline constexpr u32 kSmallestReassemblyRing = 128 * 1024;

/// The event Connected follows, or else ConnectFailed.
struct OpenSettings {
    STORMSIM_RECORD(OpenSettings);
    STORMSIM_FIELD(TcpPath, path);
    STORMSIM_FIELD(TcpSettings, tcp);
    STORMSIM_FIELD(PeerSyn, peer);  ///< Unless the opening is active
    /// The stream's byte number N, counting from 0, is kept at N modulo the ring's size. In streaming mode
    /// every byte is put there.
    STORMSIM_FIELD(HostAddress, reassembly_ring);
    STORMSIM_FIELD(u32, reassembly_bytes);  ///< A power of two
    STORMSIM_FIELD(TcpSequence, initial_sequence);
    STORMSIM_FIELD(u32, received);  ///< Of an established connection: bytes that the host has taken already
    STORMSIM_FIELD(Opening, opening);
    STORMSIM_ARRAY(u8, reserved, 3);
};

inline constexpr u32 kMostStartupBytes = 1024;

/// The one message that a connection sends in streaming mode. Its buffer must last as long as the QP.
struct StartupSettings {
    STORMSIM_RECORD(StartupSettings);
    STORMSIM_FIELD(HostAddress, address);
    STORMSIM_FIELD(u32, bytes);
    STORMSIM_FIELD(u32, reserved);
};

/// RFC 6581: the empty message with which the initiator says that it is ready to receive.
enum class Rtr : u8 { None, Send, Write, Read };

inline constexpr u32 kLargestMulpdu = 9600;

/// The outcome of MPA's start-up. It comes after our start-up message. The responder raises FirstFpdu.
struct RdmaSettings {
    STORMSIM_RECORD(RdmaSettings);
    STORMSIM_FIELD(u32, consumed);  ///< Bytes of the peer's stream that come before its FPDUs
    STORMSIM_FIELD(u16, mulpdu);    ///< Zero for RFC 5044's. A larger one makes FPDUs span segments
    STORMSIM_FIELD(u8, inbound_read_limit);
    STORMSIM_FIELD(u8, outbound_read_limit);
    STORMSIM_FIELD(Access, access);  ///< RemoteWrite covers Read Responses too
    STORMSIM_FIELD(RdmaVersion, version);
    STORMSIM_FIELD(Rtr, rtr);
    STORMSIM_FIELD(bool, initiator);
    STORMSIM_FIELD(bool, crc);
    STORMSIM_FIELD(bool, send_markers);
    STORMSIM_FIELD(bool, receive_markers);
    STORMSIM_FIELD(bool, may_send_first);  ///< As a responder, which RFC 5044 forbids
    STORMSIM_FIELD(bool, vendor_terminate_codes);
    STORMSIM_ARRAY(u8, reserved, 7);
};

/// Ends a connection with a FIN, after a Terminate if there is one. Moving the QP to the error state resets
/// it.
struct CloseSettings {
    STORMSIM_RECORD(CloseSettings);
    STORMSIM_FIELD(TerminateCode, code);
    STORMSIM_FIELD(bool, terminate);
    STORMSIM_ARRAY(u8, reserved, 5);
};

}  // namespace stormsim
