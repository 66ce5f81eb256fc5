#pragma once

// NetEffect's QP context, bit for bit as nes_context.h has it. Where a word's parts or units are in no
// header, they are as Linux's driver fills them in, or else marked as assumed.

#include "models/base/bit_field.h"
#include "models/hsi/offload.h"

namespace stormsim::nes {

/// The first word.
struct MiscFields {
    STORMSIM_RECORD(MiscFields);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(iwarp_version, u32, 0, 0, 2);
    STORMSIM_BITS(receive_wqe_size, u32, 0, 2, 1);
    STORMSIM_BITS(ipv4, u32, 0, 3, 1);
    STORMSIM_BITS(do_not_fragment, u32, 0, 4, 1);
    STORMSIM_BITS(insert_vlan, u32, 0, 5, 1);
    STORMSIM_BITS(efb_size, u32, 0, 6, 2);
    STORMSIM_BITS(receive_size, u32, 0, 8, 2);  ///< These two index kQueueSizes
    STORMSIM_BITS(send_size, u32, 0, 10, 2);
    STORMSIM_BITS(pci_function, u32, 0, 12, 3);
    STORMSIM_BITS(drop_out_of_order, u32, 0, 15, 1);
    STORMSIM_BITS(duplicate_acks, u32, 0, 16, 3);
    STORMSIM_BITS(window_scale, u32, 0, 19, 1);
    STORMSIM_BITS(keep_alive, u32, 0, 20, 1);
    STORMSIM_BITS(timestamps, u32, 0, 21, 1);
    STORMSIM_BITS(sack, u32, 0, 22, 1);
    STORMSIM_BITS(remote_write, u32, 0, 23, 1);
    STORMSIM_BITS(remote_read, u32, 0, 24, 1);
    STORMSIM_BITS(bind, u32, 0, 28, 1);
    STORMSIM_BITS(fast_register, u32, 0, 29, 1);
    STORMSIM_BITS(privileged, u32, 0, 30, 1);
    STORMSIM_BITS(no_nagle, u32, 0, 31, 1);
};

struct TcpFields {
    STORMSIM_RECORD(TcpFields);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(recent_timestamp, u32, 68);
    STORMSIM_BITS(timestamp_age, u32, 72);
    STORMSIM_BITS(send_next, u32, 76);
    STORMSIM_BITS(send_window, u32, 80);  ///< Windows are in bytes
    STORMSIM_BITS(receive_next, u32, 84);
    STORMSIM_BITS(receive_window, u32, 88);
    STORMSIM_BITS(send_max, u32, 92);
    STORMSIM_BITS(send_unacknowledged, u32, 96);
    STORMSIM_BITS(smoothed_rtt, u32, 100);  ///< Assumed: these two have the units of TcpVariables
    STORMSIM_BITS(rtt_variation, u32, 104);
    STORMSIM_BITS(threshold, u32, 108);
    STORMSIM_BITS(congestion_window, u32, 112);
    STORMSIM_BITS(window_sequence, u32, 116);
    STORMSIM_BITS(window_acknowledgement, u32, 120);
    STORMSIM_BITS(largest_send_window, u32, 124);
    STORMSIM_BITS(timestamp_offset, u32, 128);
    STORMSIM_BITS(retries_used, u32, 132);
    STORMSIM_BITS(probes_sent, u32, 136);
};

struct QpContext : MiscFields, TcpFields {
    STORMSIM_RECORD(QpContext);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 176;
    STORMSIM_BITS(send_cq, u16, 4);
    STORMSIM_BITS(receive_cq, u16, 6);
    STORMSIM_BITS(send_ring, u64, 8);
    STORMSIM_BITS(receive_ring, u64, 16);
    // misc2
    STORMSIM_BITS(hop_limit, u32, 24, 0, 8);
    STORMSIM_BITS(limit, u32, 24, 8, 2);
    STORMSIM_BITS(nic_index, u32, 24, 10, 6);
    STORMSIM_BITS(source_ip_index, u32, 24, 16, 5);
    STORMSIM_BITS(traffic_class, u32, 24, 24, 8);

    STORMSIM_BITS(local_port, u16, 28);
    STORMSIM_BITS(remote_port, u16, 30);
    /// ip0 is the peer's IPv4 address. Assumed: ip0 to ip3 are an IPv6 one, least significant first.
    STORMSIM_BITS(remote_low, u64, 32);
    STORMSIM_BITS(remote_high, u64, 40);
    STORMSIM_BITS(mss, u32, 48);
    STORMSIM_BITS(vlan, u16, 52);
    STORMSIM_BITS(arp_index, u16, 54);
    STORMSIM_BITS(flow_label, u32, 56, 0, 20);
    STORMSIM_BITS(tcp_state, u32, 56, 28, 4);
    STORMSIM_BITS(receive_scale, u32, 60, 0, 4);
    STORMSIM_BITS(send_scale, u32, 60, 8, 4);
    STORMSIM_BITS(pd, u16, 62);
    STORMSIM_BITS(keep_alive_idle, u16, 64);  ///< Assumed: this and the interval are seconds
    STORMSIM_BITS(keep_alive_probes, u8, 66);
    STORMSIM_BITS(keep_alive_interval, u8, 67);

    STORMSIM_BITS(hash_index, u32, 140);
    STORMSIM_BITS(q2_buffer, u64, 144);
    STORMSIM_BITS(ird_index, u32, 152);
    // ird_ord_sizes
    STORMSIM_BITS(outbound_reads, u32, 160, 0, 7);
    STORMSIM_BITS(inbound_reads, u32, 160, 16, 2);  ///< Indexes kInboundReads
    STORMSIM_BITS(awaits_fpdu, u32, 160, 25, 1);
    STORMSIM_BITS(streams_first, u32, 160, 26, 1);  ///< The first request is the MPA Reply
    STORMSIM_BITS(alsmm, u32, 160, 27, 1);
    STORMSIM_BITS(iwarp, u32, 160, 28, 1);
    STORMSIM_BITS(receive_markers, u32, 160, 29, 1);  ///< Assumed, from Intel's context
    STORMSIM_BITS(aligned_headers, u32, 160, 30, 1);
    STORMSIM_BITS(no_crc, u32, 160, 31, 1);

    STORMSIM_BITS(receive_marker_offset, u16, 164);  ///< Assumed: these two, in the order of Intel's context
    STORMSIM_BITS(send_marker_offset, u16, 166);
    STORMSIM_BITS(token, u64, 168);
};

inline constexpr u32 kQueueSizes[] = {4, 32, 128, 512};
inline constexpr u8 kInboundReads[] = {2, 8, 32, 64};
inline constexpr u32 kEstablished = 5;
inline constexpr u32 kKeepAliveUnit = 1'000'000;  ///< Microseconds
/// Where the frame that ends a connection goes in the Q2 buffer.
inline constexpr u32 kBadFrameOffset = 64;

/// Of a connection that is established.
inline void write_variables(const TcpVariables& variables, u8* context) {
    using C = QpContext;
    C::tcp_state.set(context, kEstablished);
    C::recent_timestamp.set(context, variables.recent_timestamp);
    C::send_next.set(context, raw(variables.send_next));
    C::send_window.set(context, variables.send_window);
    C::receive_next.set(context, raw(variables.receive_next));
    C::receive_window.set(context, variables.receive_window);
    C::send_max.set(context, raw(variables.send_max));
    C::send_unacknowledged.set(context, raw(variables.send_unacknowledged));
    C::smoothed_rtt.set(context, variables.smoothed_rtt);
    C::rtt_variation.set(context, variables.rtt_variation);
    C::threshold.set(context, variables.threshold);
    C::congestion_window.set(context, variables.congestion_window);
    C::window_sequence.set(context, raw(variables.window_sequence));
    C::window_acknowledgement.set(context, raw(variables.send_unacknowledged));
    if (variables.send_window > C::largest_send_window.get(context)) {
        C::largest_send_window.set(context, variables.send_window);
    }
    C::retries_used.set(context, variables.retries_used);
    C::probes_sent.set(context, variables.probes_sent);
}

}  // namespace stormsim::nes
