#include "models/microcode/nes/qp_image.h"

#include "models/hsi/nes/rings.h"

namespace stormsim::microcode::nes_rings {
namespace {

using Fields = nes::QpContext;

struct FixedBits {
    u32 offset;
    u32 for_life;
    u32 while_connected;
};

constexpr u32 kAllBits = ~u32{0};
constexpr FixedBits kFixedBits[] = {
    {0, 0x7f04, 0x8},  // Sizes and function; IP version
    {4, kAllBits, 0},  // CQs
    {8, kAllBits, 0},  // Queues
    {12, kAllBits, 0},  {16, kAllBits, 0},    {20, kAllBits, 0}, {24, 0, 0x1f0000},   // Source IP
    {28, 0, kAllBits},                                                                // Ports
    {32, 0, kAllBits},                                                                // Peer
    {36, 0, kAllBits},  {40, 0, kAllBits},    {44, 0, kAllBits}, {144, kAllBits, 0},  // Q2 buffer
    {148, kAllBits, 0}, {160, 0, 0xb0000000},                                         // Mode and CRC
    {164, 0, kAllBits},                                                               // Markers
    {168, kAllBits, 0},                                                               // Token
    {172, kAllBits, 0}};

QpRights qp_rights_in(const u8* context) {
    const bool registers = Fields::fast_register.get(context) != 0 && Fields::privileged.get(context) != 0;
    return (Fields::bind.get(context) != 0 ? QpRights::Bind : QpRights::None) |
           (registers ? QpRights::Privileged : QpRights::None);
}

/// The chip's timers count 32 bits of microseconds.
u32 keep_alive_microseconds(u32 seconds) {
    constexpr u32 kLongest = 3600;
    return lesser(seconds, kLongest) * nes::kKeepAliveUnit;
}

TcpPath path_in(const u8* context, const NesControl& control) {
    const u64 low = Fields::remote_low.get(context);
    const bool tagged = Fields::insert_vlan.get(context) != 0;
    return {.local = control.image.supplement.source,
            .remote = Fields::ipv4.get(context) != 0 ? mapped(Ipv4Address{static_cast<u32>(low)})
                                                     : IpAddress{Fields::remote_high.get(context), low},
            .remote_mac = control.remote_mac,
            .local_port = Fields::local_port.get(context),
            .remote_port = Fields::remote_port.get(context),
            .vlan = tagged ? Fields::vlan.get(context) : u16{0},
            .tagged = tagged};
}

TcpSettings tcp_settings_in(const u8* context, const nes::Supplement& more) {
    const bool keeps_alive = Fields::keep_alive.get(context) != 0;
    return {
        .initial_rto = more.initial_rto,
        .min_rto = more.min_rto,
        .max_rto = more.max_rto,
        .ack_delay = more.ack_delay,
        .keep_alive_idle = keeps_alive ? keep_alive_microseconds(Fields::keep_alive_idle.get(context)) : 0,
        .keep_alive_interval = keep_alive_microseconds(Fields::keep_alive_interval.get(context)),
        .close_timeout = more.close_timeout,
        .mss = static_cast<u16>(lesser<u32>(Fields::mss.get(context), 0xffff)),
        .initial_window = more.initial_window,
        .retries = more.retries,
        .keep_alive_probes = Fields::keep_alive_probes.get(context),
        .ack_interval = more.ack_interval,
        .traffic_class = static_cast<u8>(Fields::traffic_class.get(context)),
        .window_scale = Fields::window_scale.get(context) != 0,
        .timestamps = Fields::timestamps.get(context) != 0,
        .sack = Fields::sack.get(context) != 0,
        .nagle = Fields::no_nagle.get(context) == 0,
        .ack_on_push = more.ack_on_push != 0,
        .duplicate_threshold = static_cast<u8>(Fields::duplicate_acks.get(context)),
        .drops_out_of_order = Fields::drop_out_of_order.get(context) != 0};
}

TcpVariables variables_in(const u8* context) {
    return {.send_next = TcpSequence{Fields::send_next.get(context)},
            .send_max = TcpSequence{Fields::send_max.get(context)},
            .send_unacknowledged = TcpSequence{Fields::send_unacknowledged.get(context)},
            .window_sequence = TcpSequence{Fields::window_sequence.get(context)},
            .receive_next = TcpSequence{Fields::receive_next.get(context)},
            .send_window = Fields::send_window.get(context),
            .receive_window = Fields::receive_window.get(context),
            .congestion_window = Fields::congestion_window.get(context),
            .threshold = Fields::threshold.get(context),
            .smoothed_rtt = Fields::smoothed_rtt.get(context),
            .rtt_variation = Fields::rtt_variation.get(context),
            .recent_timestamp = Fields::recent_timestamp.get(context),
            .retries_used = static_cast<u8>(lesser<u32>(Fields::retries_used.get(context), 0xff)),
            .probes_sent = static_cast<u8>(lesser<u32>(Fields::probes_sent.get(context), 0xff)),
            .state = TcpState::Established};
}

RdmaSettings rdma_settings_in(const u8* context, const nes::Supplement& more) {
    return {
        .mulpdu = more.mulpdu,
        .inbound_read_limit = nes::kInboundReads[Fields::inbound_reads.get(context)],
        .outbound_read_limit =
            static_cast<u8>(lesser<u32>(Fields::outbound_reads.get(context), more.outbound_reads.entries)),
        .access = Access::LocalWrite |
                  (Fields::remote_write.get(context) != 0 ? Access::RemoteWrite : Access::None) |
                  (Fields::remote_read.get(context) != 0 ? Access::RemoteRead : Access::None),
        .version = RdmaVersion{static_cast<u8>(Fields::iwarp_version.get(context))},
        .crc = Fields::no_crc.get(context) == 0,
        .send_markers = more.send_markers != 0,
        .receive_markers = Fields::receive_markers.get(context) != 0,
        .may_send_first = Fields::awaits_fpdu.get(context) == 0 || Fields::streams_first.get(context) != 0};
}

}  // namespace

bool can_create(const nes::QpImage& image, u32 function) {
    const u8* const context = bytes_in(image.context);
    return Fields::pci_function.get(context) == function && Fields::receive_wqe_size.get(context) == 0;
}

bool can_offload(const nes::QpImage& image) {
    const u8* const context = bytes_in(image.context);
    return Fields::tcp_state.get(context) == nes::kEstablished && Fields::iwarp.get(context) != 0 &&
           image.supplement.reassembly_bytes != 0;
}

HostedQpSettings qp_settings_of(const nes::QpImage& image) {
    const u8* const context = bytes_in(image.context);
    const u64 q2 = Fields::q2_buffer.get(context);
    return {.qp = {.handle = Fields::token.get(context),
                   .send_ring = HostAddress{Fields::send_ring.get(context)},
                   .receive_ring = HostAddress{Fields::receive_ring.get(context)},
                   .send_ring_bytes = nes::kQueueSizes[Fields::send_size.get(context)] * nes::kWqeBytes,
                   .receive_ring_bytes = nes::kQueueSizes[Fields::receive_size.get(context)] * nes::kWqeBytes,
                   .send_cq = CqNumber{Fields::send_cq.get(context)},
                   .receive_cq = CqNumber{Fields::receive_cq.get(context)},
                   .sent_requests = image.supplement.sent_requests,
                   .outbound_reads = image.supplement.outbound_reads,
                   .inbound_reads = image.supplement.inbound_reads,
                   .pd = PdNumber{Fields::pd.get(context)},
                   .personality = Personality::Nes,
                   .rights = qp_rights_in(context),
                   .srq = SrqNumber::None},
            .extras = {.frame_buffer = HostAddress{q2 != 0 ? q2 + nes::kBadFrameOffset : 0},
                       .receive_wqe_bytes = nes::kWqeBytes}};
}

OffloadSettings offload_settings_of(const NesControl& control) {
    const u8* const context = bytes_in(control.image.context);
    const nes::Supplement& more = control.image.supplement;
    return {.path = path_in(context, control),
            .tcp = tcp_settings_in(context, more),
            .variables = variables_in(context),
            .rdma = rdma_settings_in(context, more),
            .traits = {.local_mac = control.local_mac,
                       .flow_label = Fields::flow_label.get(context),
                       .timestamp_offset = Fields::timestamp_offset.get(context),
                       .hop_limit = static_cast<u8>(Fields::hop_limit.get(context)),
                       .may_fragment = Fields::do_not_fragment.get(context) == 0},
            .reassembly_ring = more.reassembly_ring,
            .reassembly_bytes = more.reassembly_bytes,
            .send_marker_offset = Fields::send_marker_offset.get(context),
            .receive_marker_offset = Fields::receive_marker_offset.get(context),
            .pd = PdNumber{Fields::pd.get(context)},
            .send_scale = static_cast<u8>(Fields::send_scale.get(context)),
            .receive_scale = static_cast<u8>(Fields::receive_scale.get(context)),
            .rights = qp_rights_in(context)};
}

bool keeps_fixed_fields(const NesControl& control, const u64* stored, u32 half, Step& step) {
    constexpr u32 kHalfBytes = hmc::bytes_of(hmc::Object::QpImage);
    const auto* const given = reinterpret_cast<const u32*>(control.image.context);
    const auto* const known = reinterpret_cast<const u32*>(stored);
    const bool connected = control.command == nes::Command::ReloadQp;
    u32 changed = 0;
    for (const FixedBits& each : kFixedBits) {
        if (each.offset / kHalfBytes == half) {
            step.looped();
            changed |= (given[each.offset / 4] ^ known[each.offset % kHalfBytes / 4]) &
                       (each.for_life | (connected ? each.while_connected : 0));
        }
    }
    return changed == 0;
}

}  // namespace stormsim::microcode::nes_rings
