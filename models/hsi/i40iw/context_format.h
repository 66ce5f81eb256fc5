#pragma once

// The QP context of i40iw. Bit fields are those of i40iw_d.h, and word offsets those of the
// Linux driver.

#include "models/hsi/i40iw/control.h"

namespace stormsim::i40iw::cqp {

/// Places in a QP's Q2 buffer. The Terminate that the host builds is at its start.
inline constexpr u32 kQ2Alignment = 256;
inline constexpr u32 kQ2PartialOffset = 64;
inline constexpr u32 kQ2FrameOffset = 72;

/// What a QP is given when it is created, and keeps.
struct QueueContext : ControlFormat {
    STORMSIM_RECORD(QueueContext);
    STORMSIM_BITS(uses_srq, u32, 0, 6, 1);
    STORMSIM_BITS(receive_wqe_code, u32, 0, 8, 2);  ///< A WQE has 1 << receive_wqe_code quanta
    STORMSIM_BITS(send_ring, u64, 8);
    STORMSIM_BITS(receive_ring, u64, 16);
    STORMSIM_BITS(receive_size_code, u32, 24, 8, 4);  ///< A ring has 4 << size_code quanta
    STORMSIM_BITS(send_size_code, u32, 24, 12, 4);
    STORMSIM_BITS(send_cq, u32, 136, 0, 17);
    STORMSIM_BITS(receive_cq, u32, 140, 0, 17);
    STORMSIM_BITS(q2_line, u64, 144, 8, 56);  ///< Its address, divided by kQ2Alignment
    STORMSIM_BITS(srq, u32, 156, 0, 8);
    STORMSIM_BITS(cookie, u64, 168);
};

/// An IPv4 address is the low half of a low word.
struct TcpContext : ControlFormat {
    STORMSIM_RECORD(TcpContext);
    STORMSIM_BITS(ipv4, u32, 0, 3, 1);
    STORMSIM_BITS(no_nagle, u32, 0, 4, 1);
    STORMSIM_BITS(insert_vlan, u32, 0, 5, 1);
    STORMSIM_BITS(timestamps, u32, 0, 7, 1);
    STORMSIM_BITS(drop_out_of_order, u32, 0, 15, 1);
    STORMSIM_BITS(duplicate_threshold, u32, 0, 16, 3);
    STORMSIM_BITS(no_vlan_checks, u32, 0, 20,
                  2);  ///< Less the field's lowest bit, which is ERR_RQ_IDX_VALID too
    STORMSIM_BITS(hop_limit, u32, 24, 0, 8);
    STORMSIM_BITS(local_address_index, u32, 24, 16, 6);
    STORMSIM_BITS(avoid_stretch_ack, u32, 24, 23, 1);
    STORMSIM_BITS(traffic_class, u32, 24, 24, 8);
    STORMSIM_BITS(local_port, u32, 28, 0, 16);
    STORMSIM_BITS(remote_port, u32, 28, 16, 16);
    STORMSIM_BITS(remote_low, u64, 32);
    STORMSIM_BITS(remote_high, u64, 40);
    STORMSIM_BITS(mss, u32, 48, 16, 14);  ///< Of a UDA QP, its longest frame
    STORMSIM_BITS(vlan, u32, 52, 0, 16);
    STORMSIM_BITS(arp_index, u32, 52, 16, 16);
    STORMSIM_BITS(flow_label, u32, 56, 0, 20);
    STORMSIM_BITS(window_scale, u32, 56, 20, 1);
    STORMSIM_BITS(keep_alive, u32, 56, 21, 1);
    STORMSIM_BITS(state, u32, 56, 28, 4);
    STORMSIM_BITS(receive_scale, u32, 60, 0, 4);
    STORMSIM_BITS(send_scale, u32, 60, 8, 4);
    STORMSIM_BITS(keep_alive_probes, u32, 64, 16,
                  8);  ///< Linux sets neither this nor the next, so their word is assumed
    STORMSIM_BITS(keep_alive_interval, u32, 64, 24, 8);
    STORMSIM_BITS(recent_timestamp, u32, 72);
    STORMSIM_BITS(send_next, u32, 80);
    STORMSIM_BITS(send_window, u32, 84);
    STORMSIM_BITS(receive_next, u32, 88);
    STORMSIM_BITS(receive_window, u32, 92);
    STORMSIM_BITS(send_max, u32, 96);
    STORMSIM_BITS(send_unacknowledged, u32, 100);
    STORMSIM_BITS(smoothed_rtt, u32, 104);
    STORMSIM_BITS(rtt_variation, u32, 108);
    STORMSIM_BITS(threshold, u32, 112);
    STORMSIM_BITS(congestion_window, u32, 116);
    STORMSIM_BITS(window_sequence, u32, 120);
    STORMSIM_BITS(window_acknowledgement, u32, 124);
    STORMSIM_BITS(largest_send_window, u32, 128);
    STORMSIM_BITS(retries, u32, 132, 16, 6);
    STORMSIM_BITS(local_low, u64, 184);
    STORMSIM_BITS(local_high, u64, 192);
};

struct RdmaContext : ControlFormat {
    STORMSIM_RECORD(RdmaContext);
    STORMSIM_BITS(ddp_version, u32, 0, 0, 2);
    STORMSIM_BITS(snap, u32, 0, 2, 1);  ///< Refused, as are the next two
    STORMSIM_BITS(second_vlan, u32, 0, 11, 1);
    STORMSIM_BITS(push_mode, u32, 4, 15, 1);
    STORMSIM_BITS(rdmap_version, u32, 4, 30, 2);
    STORMSIM_BITS(pd, u32, 60, 16, 15);
    STORMSIM_BITS(statistics_set, u32, 144, 0, 5);
    STORMSIM_BITS(outbound_reads, u32, 160, 0, 7);
    STORMSIM_BITS(inbound_reads_code, u32, 160, 16, 2);
    STORMSIM_BITS(writes_allowed, u32, 160, 20, 1);
    STORMSIM_BITS(reads_allowed, u32, 160, 21, 1);
    STORMSIM_BITS(send_markers, u32, 160, 22, 1);
    STORMSIM_BITS(may_bind, u32, 160, 23, 1);
    STORMSIM_BITS(may_fast_register, u32, 160, 24, 1);
    STORMSIM_BITS(privileged, u32, 160, 25, 1);
    STORMSIM_BITS(uses_statistics_set, u32, 160, 26, 1);
    STORMSIM_BITS(iwarp_mode, u32, 160, 28, 1);
    STORMSIM_BITS(receive_markers, u32, 160, 29, 1);
    STORMSIM_BITS(no_crc, u32, 160, 31, 1);
    STORMSIM_BITS(receive_marker_offset, u32, 164, 1, 9);
    STORMSIM_BITS(send_marker_offset, u32, 164, 16, 9);
    STORMSIM_BITS(exception_qp, u32, 180, 0, 12);
};

/// The three formats above are views of these bytes, which must be aligned to four.
inline constexpr u32 kQpContextBytes = 248;

}  // namespace stormsim::i40iw::cqp
