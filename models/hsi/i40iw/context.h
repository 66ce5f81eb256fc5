#pragma once

// Between i40iw's QP context and the neutral settings. Each `write_` leaves the other fields alone.

#include "models/hsi/i40iw/context_format.h"
#include "models/hsi/offload.h"

namespace stormsim::i40iw::cqp {

inline constexpr u32 kQuantum = 32;
inline constexpr u32 kSmallestRing = 4 * kQuantum;

/// The header's number for each TcpState.
inline constexpr u8 kTcpStateCodes[] = {0, 3, 4, 5, 7, 10, 6, 8, 9, 11, 1};
constexpr u32 code_of(TcpState state) { return state <= TcpState::Closed ? kTcpStateCodes[raw(state)] : 0; }

/// Unused for a code that no connection on the chip can have.
constexpr TcpState tcp_state_of(u32 code) {
    u8 state = raw(TcpState::Closed);
    while (state > 0 && kTcpStateCodes[state] != code) {
        --state;
    }
    return TcpState{state};
}

constexpr IwarpState iwarp_state_of(RdmaState state) {
    return static_cast<IwarpState>(raw(state) + (state >= RdmaState::Terminate ? 1 : 0));
}

/// By `inbound_reads_code`, as Linux rounds them.
inline constexpr u8 kInboundReads[] = {2, 8, 32, 64};

/// The same times as the defaults of the `tcp` parameters, which name their sources. A second as the unit of
/// keep-alive is assumed.
inline constexpr TcpSettings kDefaultTcp = {.initial_rto = 1'000'000,
                                            .min_rto = 200'000,
                                            .max_rto = 60'000'000,
                                            .ack_delay = 100,
                                            .keep_alive_interval = 1'000'000,
                                            .close_timeout = 60'000'000,
                                            .ack_interval = 2,
                                            .ack_on_push = true};

/// What every connection of a function has, since the context has no field for it.
struct ConnectionDefaults {
    STORMSIM_RECORD(ConnectionDefaults);
    STORMSIM_FIELD(TcpSettings, tcp);  ///< Its `keep_alive_interval` is the unit of a context's
    STORMSIM_FIELD(u16, mulpdu);
    STORMSIM_FIELD(bool, no_partial_fpdus);
    STORMSIM_ARRAY(u8, reserved, 5);
};

inline ConnectionDefaults read_defaults(const u8* host_context) {
    using H = HostContext;
    const auto given_or = [host_context](auto field, u32 otherwise) {
        const u32 value = field.get(host_context);
        return value != 0 ? value : otherwise;
    };
    return {.tcp = {.initial_rto = given_or(H::initial_rto, kDefaultTcp.initial_rto),
                    .min_rto = given_or(H::min_rto, kDefaultTcp.min_rto),
                    .max_rto = given_or(H::max_rto, kDefaultTcp.max_rto),
                    .ack_delay = given_or(H::ack_delay, kDefaultTcp.ack_delay),
                    .keep_alive_idle = H::keep_alive_idle.get(host_context),
                    .keep_alive_interval = given_or(H::keep_alive_unit, kDefaultTcp.keep_alive_interval),
                    .close_timeout = given_or(H::close_timeout, kDefaultTcp.close_timeout),
                    .initial_window = static_cast<u16>(H::initial_window.get(host_context)),
                    .ack_interval = static_cast<u8>(given_or(H::ack_interval, kDefaultTcp.ack_interval)),
                    .ack_on_push = H::no_ack_on_push.get(host_context) == 0},
            .mulpdu = static_cast<u16>(H::mulpdu.get(host_context)),
            .no_partial_fpdus = H::no_partial_fpdus.get(host_context) != 0};
}

inline void write_defaults(const ConnectionDefaults& defaults, u8* host_context) {
    using H = HostContext;
    const TcpSettings& tcp = defaults.tcp;
    H::initial_rto.set(host_context, tcp.initial_rto);
    H::min_rto.set(host_context, tcp.min_rto);
    H::max_rto.set(host_context, tcp.max_rto);
    H::ack_delay.set(host_context, tcp.ack_delay);
    H::keep_alive_idle.set(host_context, tcp.keep_alive_idle);
    H::keep_alive_unit.set(host_context, tcp.keep_alive_interval);
    H::close_timeout.set(host_context, tcp.close_timeout);
    H::initial_window.set(host_context, tcp.initial_window);
    H::ack_interval.set(host_context, tcp.ack_interval);
    H::no_ack_on_push.set(host_context, tcp.ack_on_push ? 0 : 1);
    H::mulpdu.set(host_context, defaults.mulpdu);
    H::no_partial_fpdus.set(host_context, defaults.no_partial_fpdus ? 1 : 0);
}

/// The code for `bytes`, which is `smallest` times a power of two.
constexpr u32 size_code(u32 bytes, u32 smallest) {
    u32 code = 0;
    while (code < 15 && smallest << code < bytes) {
        ++code;
    }
    return code;
}

inline IpAddress address_from(bool ipv4, u64 high, u64 low) {
    return ipv4 ? mapped(static_cast<Ipv4Address>(low)) : IpAddress{high, low};
}
constexpr u64 low_word_of(const IpAddress& address) {
    return is_ipv4(address) ? static_cast<u32>(address.low) : address.low;
}

inline QpRights read_rights(const u8* context) {
    using R = RdmaContext;
    const QpRights keys = (R::may_fast_register.get(context) != 0 ? QpRights::FastRegister : QpRights::None) |
                          (R::privileged.get(context) != 0 ? QpRights::KeyZero : QpRights::None);
    return (R::may_bind.get(context) != 0 ? QpRights::Bind : QpRights::None) |
           (keys == (QpRights::FastRegister | QpRights::KeyZero) ? QpRights::Privileged : keys);
}

inline void write_rights(PdNumber pd, QpRights rights, u8* context) {
    using R = RdmaContext;
    R::pd.set(context, raw(pd));
    R::may_bind.set(context, allows(rights, QpRights::Bind) ? 1 : 0);
    R::may_fast_register.set(context, allows(rights, QpRights::FastRegister) ? 1 : 0);
    R::privileged.set(context, allows(rights, QpRights::KeyZero) ? 1 : 0);
}

/// All but the spill rings. SRQ ids are the chip's own numbers, so there is no SRQ 0.
inline QpSettings read_queues(const u8* context) {
    using Q = QueueContext;
    return {.handle = Q::cookie.get(context),
            .send_ring = HostAddress{Q::send_ring.get(context)},
            .receive_ring = HostAddress{Q::receive_ring.get(context)},
            .send_ring_bytes = kSmallestRing << Q::send_size_code.get(context),
            .receive_ring_bytes = kSmallestRing << Q::receive_size_code.get(context),
            .send_cq = CqNumber{Q::send_cq.get(context)},
            .receive_cq = CqNumber{Q::receive_cq.get(context)},
            .pd = static_cast<PdNumber>(RdmaContext::pd.get(context)),
            .personality = Personality::I40iw,
            .rights = read_rights(context),
            .srq = SrqNumber{Q::uses_srq.get(context) != 0 ? Q::srq.get(context) : 0}};
}

inline HostAddress read_q2(const u8* context) {
    return HostAddress{QueueContext::q2_line.get(context) * kQ2Alignment};
}

inline QpExtras read_extras(const u8* context, QpType type, HostAddress shadow) {
    const HostAddress q2 = read_q2(context);
    const bool has_q2 = q2 != HostAddress{};
    return {.send_shadow = shadow,
            .frame_buffer = has_q2 ? q2 + kQ2FrameOffset : q2,
            .partial_buffer = has_q2 ? q2 + kQ2PartialOffset : q2,
            .receive_wqe_bytes = static_cast<u16>(kQuantum << QueueContext::receive_wqe_code.get(context)),
            .largest_datagram = static_cast<u16>(type == QpType::Uda ? TcpContext::mss.get(context) : 0)};
}

/// The Q2 buffer is the one that holds `extras.frame_buffer`. The shadow area is not in the context.
inline void write_queues(const QpSettings& qp, const QpExtras& extras, u8* context) {
    using Q = QueueContext;
    Q::cookie.set(context, qp.handle);
    Q::send_ring.set(context, raw(qp.send_ring));
    Q::receive_ring.set(context, raw(qp.receive_ring));
    Q::send_size_code.set(context, size_code(qp.send_ring_bytes, kSmallestRing));
    Q::receive_size_code.set(context, size_code(qp.receive_ring_bytes, kSmallestRing));
    Q::receive_wqe_code.set(context, size_code(extras.receive_wqe_bytes, kQuantum));
    Q::send_cq.set(context, raw(qp.send_cq));
    Q::receive_cq.set(context, raw(qp.receive_cq));
    Q::uses_srq.set(context, qp.srq != SrqNumber::None ? 1 : 0);
    Q::srq.set(context, raw(qp.srq));
    Q::q2_line.set(context, raw(extras.frame_buffer) / kQ2Alignment);
    write_rights(qp.pd, qp.rights, context);
    if (extras.largest_datagram != 0) {
        TcpContext::mss.set(context, extras.largest_datagram);
    }
}

/// The context has no field for the retries and the probes that have been used.
inline TcpVariables read_variables(const u8* context) {
    using T = TcpContext;
    return {.send_next = TcpSequence{T::send_next.get(context)},
            .send_max = TcpSequence{T::send_max.get(context)},
            .send_unacknowledged = TcpSequence{T::send_unacknowledged.get(context)},
            .window_sequence = TcpSequence{T::window_sequence.get(context)},
            .receive_next = TcpSequence{T::receive_next.get(context)},
            .send_window = T::send_window.get(context),
            .receive_window = T::receive_window.get(context),
            .congestion_window = T::congestion_window.get(context),
            .threshold = T::threshold.get(context),
            .smoothed_rtt = T::smoothed_rtt.get(context),
            .rtt_variation = T::rtt_variation.get(context),
            .recent_timestamp = T::recent_timestamp.get(context),
            .state = tcp_state_of(T::state.get(context))};
}

inline void write_variables(const TcpVariables& variables, u8* context) {
    using T = TcpContext;
    T::send_next.set(context, raw(variables.send_next));
    T::send_max.set(context, raw(variables.send_max));
    T::send_unacknowledged.set(context, raw(variables.send_unacknowledged));
    T::window_sequence.set(context, raw(variables.window_sequence));
    T::receive_next.set(context, raw(variables.receive_next));
    T::send_window.set(context, variables.send_window);
    T::receive_window.set(context, variables.receive_window);
    T::congestion_window.set(context, variables.congestion_window);
    T::threshold.set(context, variables.threshold);
    T::smoothed_rtt.set(context, variables.smoothed_rtt);
    T::rtt_variation.set(context, variables.rtt_variation);
    T::recent_timestamp.set(context, variables.recent_timestamp);
    T::state.set(context, code_of(variables.state));
}

inline TcpSettings read_tcp(const u8* context, TcpSettings tcp) {
    using T = TcpContext;
    const u64 interval = u64{T::keep_alive_interval.get(context)} * tcp.keep_alive_interval;
    tcp.keep_alive_interval = static_cast<u32>(lesser<u64>(interval, ~u32{0}));
    if (T::keep_alive.get(context) == 0) {
        tcp.keep_alive_idle = 0;
    } else if (tcp.keep_alive_idle == 0) {
        tcp.keep_alive_idle = tcp.keep_alive_interval;
    }
    tcp.mss = static_cast<u16>(T::mss.get(context));
    tcp.retries = static_cast<u8>(T::retries.get(context));
    tcp.keep_alive_probes = static_cast<u8>(T::keep_alive_probes.get(context));
    tcp.ack_interval =
        T::avoid_stretch_ack.get(context) != 0 ? lesser<u8>(tcp.ack_interval, 2) : tcp.ack_interval;
    tcp.traffic_class = static_cast<u8>(T::traffic_class.get(context));
    tcp.window_scale = T::window_scale.get(context) != 0;
    tcp.timestamps = T::timestamps.get(context) != 0;
    tcp.nagle = T::no_nagle.get(context) == 0;
    tcp.duplicate_threshold = static_cast<u8>(T::duplicate_threshold.get(context));
    tcp.drops_out_of_order = T::drop_out_of_order.get(context) != 0;
    return tcp;
}

/// A WQE, and not the context, makes a responder wait for the peer's first FPDU.
inline RdmaSettings read_rdma(const u8* context, u16 mulpdu) {
    using R = RdmaContext;
    return {.mulpdu = mulpdu,
            .inbound_read_limit = kInboundReads[R::inbound_reads_code.get(context)],
            .outbound_read_limit = static_cast<u8>(lesser(R::outbound_reads.get(context), kMostReads)),
            .access = (R::writes_allowed.get(context) != 0 ? Access::RemoteWrite : Access::None) |
                      (R::reads_allowed.get(context) != 0 ? Access::RemoteRead : Access::None),
            .version = static_cast<RdmaVersion>(R::ddp_version.get(context)),
            .crc = R::no_crc.get(context) == 0,
            .send_markers = R::send_markers.get(context) != 0,
            .receive_markers = R::receive_markers.get(context) != 0,
            .may_send_first = true};
}

/// All but the two MAC addresses, for which the context has `arp_index` and `local_address_index`.
inline OffloadSettings read_connection(const u8* context, const ConnectionDefaults& defaults) {
    using R = RdmaContext;
    using T = TcpContext;
    const bool ipv4 = T::ipv4.get(context) != 0;
    const bool tagged = T::insert_vlan.get(context) != 0;
    return {.path = {.local = address_from(ipv4, T::local_high.get(context), T::local_low.get(context)),
                     .remote = address_from(ipv4, T::remote_high.get(context), T::remote_low.get(context)),
                     .local_port = static_cast<u16>(T::local_port.get(context)),
                     .remote_port = static_cast<u16>(T::remote_port.get(context)),
                     .vlan = static_cast<u16>(tagged ? T::vlan.get(context) : 0),
                     .tagged = tagged},
            .tcp = read_tcp(context, defaults.tcp),
            .variables = read_variables(context),
            .rdma = read_rdma(context, defaults.mulpdu),
            .traits = {.flow_label = T::flow_label.get(context),
                       .hop_limit = static_cast<u8>(T::hop_limit.get(context)),
                       .statistics_set = static_cast<u8>(
                           R::uses_statistics_set.get(context) != 0 ? R::statistics_set.get(context) : 0),
                       .ignores_vlan = T::no_vlan_checks.get(context) != 0},
            .exception_qp = defaults.no_partial_fpdus ? 0 : R::exception_qp.get(context),
            .send_marker_offset = static_cast<u16>(R::send_marker_offset.get(context)),
            .receive_marker_offset = static_cast<u16>(R::receive_marker_offset.get(context)),
            .pd = static_cast<PdNumber>(R::pd.get(context)),
            .send_scale = static_cast<u8>(T::send_scale.get(context)),
            .receive_scale = static_cast<u8>(T::receive_scale.get(context)),
            .rights = read_rights(context)};
}

inline void write_path(const TcpPath& path, const WireTraits& traits, u8* context) {
    using T = TcpContext;
    T::ipv4.set(context, is_ipv4(path.local) ? 1 : 0);
    T::local_high.set(context, path.local.high);
    T::local_low.set(context, low_word_of(path.local));
    T::remote_high.set(context, path.remote.high);
    T::remote_low.set(context, low_word_of(path.remote));
    T::local_port.set(context, path.local_port);
    T::remote_port.set(context, path.remote_port);
    T::vlan.set(context, path.vlan);
    T::insert_vlan.set(context, path.tagged ? 1 : 0);
    T::flow_label.set(context, traits.flow_label);
    T::hop_limit.set(context, traits.hop_limit);
    T::no_vlan_checks.set(context, traits.ignores_vlan ? 3 : 0);
    RdmaContext::statistics_set.set(context, traits.statistics_set);
    RdmaContext::uses_statistics_set.set(context, traits.statistics_set != 0 ? 1 : 0);
}

inline void write_tcp(const TcpSettings& tcp, u32 keep_alive_unit, u8* context) {
    using T = TcpContext;
    T::keep_alive.set(context, tcp.keep_alive_idle != 0 ? 1 : 0);
    T::keep_alive_interval.set(context, lesser<u64>(divide_up(tcp.keep_alive_interval, keep_alive_unit),
                                                    T::keep_alive_interval.kMask));
    T::keep_alive_probes.set(context, tcp.keep_alive_probes);
    T::mss.set(context, tcp.mss);
    T::retries.set(context, lesser<u64>(tcp.retries, T::retries.kMask));
    T::traffic_class.set(context, tcp.traffic_class);
    T::window_scale.set(context, tcp.window_scale ? 1 : 0);
    T::timestamps.set(context, tcp.timestamps ? 1 : 0);
    T::no_nagle.set(context, tcp.nagle ? 0 : 1);
    T::duplicate_threshold.set(context, tcp.duplicate_threshold);
    T::drop_out_of_order.set(context, tcp.drops_out_of_order ? 1 : 0);
}

inline void write_rdma(const RdmaSettings& rdma, u8* context) {
    using R = RdmaContext;
    u32 code = 0;
    while (code < R::inbound_reads_code.kMask && kInboundReads[code] < rdma.inbound_read_limit) {
        ++code;
    }
    R::inbound_reads_code.set(context, code);
    R::outbound_reads.set(context, rdma.outbound_read_limit);
    R::writes_allowed.set(context, allows(rdma.access, Access::RemoteWrite) ? 1 : 0);
    R::reads_allowed.set(context, allows(rdma.access, Access::RemoteRead) ? 1 : 0);
    R::ddp_version.set(context, raw(rdma.version));
    R::rdmap_version.set(context, raw(rdma.version));
    R::no_crc.set(context, rdma.crc ? 0 : 1);
    R::send_markers.set(context, rdma.send_markers ? 1 : 0);
    R::receive_markers.set(context, rdma.receive_markers ? 1 : 0);
    R::iwarp_mode.set(context, 1);
}

/// The caller sets `arp_index` and `local_address_index`. There is no field for SACK or a reassembly ring.
inline void write_connection(const OffloadSettings& settings, const ConnectionDefaults& defaults,
                             u8* context) {
    write_path(settings.path, settings.traits, context);
    const u32 unit = defaults.tcp.keep_alive_interval;
    write_tcp(settings.tcp, unit != 0 ? unit : kDefaultTcp.keep_alive_interval, context);
    write_variables(settings.variables, context);
    write_rdma(settings.rdma, context);
    write_rights(settings.pd, settings.rights, context);
    TcpContext::window_acknowledgement.set(context, raw(settings.variables.send_unacknowledged));
    TcpContext::largest_send_window.set(context, settings.variables.send_window);
    TcpContext::send_scale.set(context, settings.send_scale);
    TcpContext::receive_scale.set(context, settings.receive_scale);
    RdmaContext::exception_qp.set(context, settings.exception_qp);
    RdmaContext::send_marker_offset.set(context, settings.send_marker_offset);
    RdmaContext::receive_marker_offset.set(context, settings.receive_marker_offset);
}

}  // namespace stormsim::i40iw::cqp
