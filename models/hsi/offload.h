#pragma once

// A connection that the host has opened, as the chip takes it over and gives it back.

#include "models/hsi/control.h"
#include "models/hsi/stream_control.h"

namespace stormsim {

/// RFC 9293. A connection that has not been opened is Unused.
enum class TcpState : u8 {
    Unused,
    SynSent,
    SynReceived,
    Established,
    FinWait1,
    FinWait2,
    CloseWait,
    Closing,
    LastAck,
    TimeWait,
    Closed,
};

/// The states of the RDMA Verbs specification, section 6.2.
enum class RdmaState : u8 { None, Idle, Rts, Closing, Terminate, Error };

/// Who does what for a QP. It follows from the personality.
struct QpPolicy {
    STORMSIM_RECORD(QpPolicy);
    STORMSIM_FIELD(bool, completes_each);  ///< Each signalled request has a CQE of its own
    /// An error gives an event and no CQE. The host then asks for the flush, and chooses its status.
    STORMSIM_FIELD(bool, host_flushes);
    /// After an error or the peer's Terminate, the chip sends no Terminate or FIN until it is told to.
    STORMSIM_FIELD(bool, host_terminates);
    STORMSIM_FIELD(bool, reports_steps);  ///< It raises PeerClosed, TerminateSent and ResetSent
    STORMSIM_FIELD(bool, polls_rings);    ///< Only reading a WQE tells whether it has been posted
    /// In a local SGE of a QP with QpRights::KeyZero, key zero makes the address the host's own. No key of
    /// such a personality may be created as zero.
    STORMSIM_FIELD(bool, physical_key);
    STORMSIM_ARRAY(u8, reserved, 2);
};

/// What some personalities have beside QpSettings.
struct QpExtras {
    STORMSIM_RECORD(QpExtras);
    STORMSIM_FIELD(HostAddress, send_shadow);     ///< Where the chip says how far it has read the send queue
    STORMSIM_FIELD(HostAddress, frame_buffer);    ///< For the frame that ends a connection; may be null
    STORMSIM_FIELD(HostAddress, partial_buffer);  ///< For the number of the first byte left to the host
    STORMSIM_FIELD(u16, receive_wqe_bytes);
    STORMSIM_FIELD(u16, largest_datagram);  ///< Unless zero, the QP has no connection and moves whole frames
    STORMSIM_FIELD(u32, reserved);
};

/// What changes as a connection runs.
struct TcpVariables {
    STORMSIM_RECORD(TcpVariables);
    STORMSIM_FIELD(TcpSequence, send_next);
    STORMSIM_FIELD(TcpSequence, send_max);
    STORMSIM_FIELD(TcpSequence, send_unacknowledged);
    STORMSIM_FIELD(TcpSequence, window_sequence);  ///< SND.WL1
    STORMSIM_FIELD(TcpSequence, receive_next);
    STORMSIM_FIELD(u32, send_window);  ///< Windows are in bytes
    STORMSIM_FIELD(u32, receive_window);
    STORMSIM_FIELD(u32, congestion_window);
    STORMSIM_FIELD(u32, threshold);
    STORMSIM_FIELD(u32, smoothed_rtt);   ///< In eighths of a microsecond; zero if there is no sample
    STORMSIM_FIELD(u32, rtt_variation);  ///< In quarters
    STORMSIM_FIELD(u32, recent_timestamp);
    STORMSIM_FIELD(u8, retries_used);
    STORMSIM_FIELD(u8, probes_sent);
    STORMSIM_FIELD(TcpState, state);
    STORMSIM_ARRAY(u8, reserved, 5);
};

/// What the fixed-function blocks know of a QP's frames beyond their path. All zeros give the defaults.
struct WireTraits {
    STORMSIM_RECORD(WireTraits);
    STORMSIM_FIELD(MacAddress, local_mac);  ///< Zero for the port's
    STORMSIM_FIELD(u32, flow_label);
    STORMSIM_FIELD(u32, timestamp_offset);  ///< Added to the chip's clock
    STORMSIM_FIELD(u8, hop_limit);
    STORMSIM_FIELD(bool, may_fragment);
    STORMSIM_FIELD(u8, statistics_set);
    STORMSIM_FIELD(bool, loops_back);  ///< Its frames go to this port's receiver, and not to the link
    STORMSIM_FIELD(bool, ignores_vlan);
    STORMSIM_ARRAY(u8, reserved, 3);
};

/// Starts RDMA on an established connection with nothing in flight. For a frozen one it replaces the
/// variables and settings, but must keep its path, its framing and its places in both streams.
struct OffloadSettings {
    STORMSIM_RECORD(OffloadSettings);
    STORMSIM_FIELD(TcpPath, path);
    /// Its options and its MSS are those agreed. `receive_window` is not used.
    STORMSIM_FIELD(TcpSettings, tcp);
    STORMSIM_FIELD(TcpVariables, variables);
    STORMSIM_FIELD(RdmaSettings, rdma);  ///< `consumed`, `rtr` and `initiator` are not used
    STORMSIM_FIELD(WireTraits, traits);
    STORMSIM_FIELD(HostAddress, reassembly_ring);
    /// A power of two, or zero if the host repairs FPDUs. It then gets, on `exception_qp`, what the chip
    /// cannot take at once, and loops whole FPDUs back.
    STORMSIM_FIELD(u32, reassembly_bytes);
    STORMSIM_FIELD(u32, exception_qp);  ///< An index. If it is no datagram QP, such segments are dropped
    STORMSIM_FIELD(u16, send_marker_offset);  ///< These two: a marker's sequence number, modulo 512
    STORMSIM_FIELD(u16, receive_marker_offset);
    STORMSIM_FIELD(PdNumber, pd);
    STORMSIM_FIELD(u8, send_scale);  ///< Of the windows that the peer sends
    STORMSIM_FIELD(u8, receive_scale);
    STORMSIM_FIELD(QpRights, rights);
    STORMSIM_ARRAY(u8, reserved, 7);
};

/// A QP's context in the personality's format.
struct ContextBuffer {
    STORMSIM_RECORD(ContextBuffer);
    STORMSIM_FIELD(HostAddress, address);
};

/// Enters the Terminate state, or goes on in it, where the host builds Terminates.
struct TerminateSettings {
    STORMSIM_RECORD(TerminateSettings);
    STORMSIM_FIELD(HostAddress, payload);  ///< It must last as long as the QP
    STORMSIM_FIELD(u8, bytes);             ///< Zero sends no Terminate
    STORMSIM_FIELD(bool, sends_fin);
    STORMSIM_ARRAY(u8, reserved, 6);
};

/// Gives one CQE for all the unfinished requests of each queue named, even if there are none.
struct FlushSettings {
    STORMSIM_RECORD(FlushSettings);
    STORMSIM_FIELD(u32, send_code);  ///< These two are for the CQEs, as the personality likes
    STORMSIM_FIELD(u32, receive_code);
    STORMSIM_FIELD(bool, sends);
    STORMSIM_FIELD(bool, receives);
    STORMSIM_ARRAY(u8, reserved, 6);
};

}  // namespace stormsim
