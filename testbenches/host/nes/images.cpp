#include "testbenches/host/nes/images.h"

#include <algorithm>

#include "models/hsi/nes/rings.h"

namespace stormsim::nes {
namespace {

/// As Linux's driver has it.
constexpr u8 kDriverHopLimit = 64;

/// The index of the smallest size that is enough, or of the last.
template <class Size>
u32 code_among(const Size (&sizes)[4], u32 wanted) {
    return static_cast<u32>(std::lower_bound(sizes, sizes + 3, wanted) - sizes);
}

void set_rights(u8* context, PdNumber pd, QpRights rights) {
    QpContext::pd.set(context, raw(pd));
    QpContext::bind.set(context, allows(rights, QpRights::Bind));
    QpContext::fast_register.set(context, allows(rights, QpRights::Privileged));
    QpContext::privileged.set(context, allows(rights, QpRights::Privileged));
}

void set_path(u8* context, const OffloadSettings& settings) {
    using C = QpContext;
    const TcpPath& path = settings.path;
    const WireTraits& traits = settings.traits;
    const bool ipv4 = is_ipv4(path.remote);
    C::ipv4.set(context, ipv4);
    C::remote_low.set(context, ipv4 ? static_cast<u32>(path.remote.low) : path.remote.low);
    C::remote_high.set(context, path.remote.high);
    C::local_port.set(context, path.local_port);
    C::remote_port.set(context, path.remote_port);
    C::insert_vlan.set(context, path.tagged);
    C::vlan.set(context, path.vlan);
    C::do_not_fragment.set(context, !traits.may_fragment);
    C::hop_limit.set(context, traits.hop_limit != 0 ? traits.hop_limit : kDriverHopLimit);
    C::flow_label.set(context, traits.flow_label);
    C::timestamp_offset.set(context, traits.timestamp_offset);
}

void set_tcp(u8* context, const OffloadSettings& settings) {
    using C = QpContext;
    constexpr u8 kUsualDuplicates = 3;
    const TcpSettings& tcp = settings.tcp;
    C::drop_out_of_order.set(context, tcp.drops_out_of_order);
    C::duplicate_acks.set(context, tcp.duplicate_threshold != 0 ? tcp.duplicate_threshold : kUsualDuplicates);
    C::window_scale.set(context, tcp.window_scale);
    C::send_scale.set(context, settings.send_scale);
    C::receive_scale.set(context, settings.receive_scale);
    C::timestamps.set(context, tcp.timestamps);
    C::sack.set(context, tcp.sack);
    C::no_nagle.set(context, !tcp.nagle);
    C::traffic_class.set(context, tcp.traffic_class);
    C::mss.set(context, tcp.mss);
    C::keep_alive.set(context, tcp.keep_alive_idle != 0);
    C::keep_alive_idle.set(context, tcp.keep_alive_idle / kKeepAliveUnit);
    C::keep_alive_interval.set(context, tcp.keep_alive_interval / kKeepAliveUnit);
    C::keep_alive_probes.set(context, tcp.keep_alive_probes);
    write_variables(settings.variables, context);
}

void set_rdma(u8* context, const OffloadSettings& settings) {
    using C = QpContext;
    const RdmaSettings& rdma = settings.rdma;
    C::iwarp.set(context, 1);
    C::iwarp_version.set(context, raw(rdma.version));
    C::remote_write.set(context, allows(rdma.access, Access::RemoteWrite));
    C::remote_read.set(context, allows(rdma.access, Access::RemoteRead));
    C::outbound_reads.set(context, rdma.outbound_read_limit);
    C::inbound_reads.set(context, code_among(kInboundReads, rdma.inbound_read_limit));
    C::no_crc.set(context, !rdma.crc);
    C::receive_markers.set(context, rdma.receive_markers);
    C::receive_marker_offset.set(context, settings.receive_marker_offset);
    C::send_marker_offset.set(context, settings.send_marker_offset);
}

}  // namespace

QpImage image_for(const QpSettings& settings) {
    using C = QpContext;
    QpImage image{.supplement = {.sent_requests = settings.sent_requests,
                                 .outbound_reads = settings.outbound_reads,
                                 .inbound_reads = settings.inbound_reads}};
    u8* const context = context_of(image);
    C::send_size.set(context, code_among(kQueueSizes, settings.send_ring_bytes / kWqeBytes));
    C::receive_size.set(context, code_among(kQueueSizes, settings.receive_ring_bytes / kWqeBytes));
    C::send_cq.set(context, raw(settings.send_cq));
    C::receive_cq.set(context, raw(settings.receive_cq));
    C::send_ring.set(context, raw(settings.send_ring));
    C::receive_ring.set(context, raw(settings.receive_ring));
    C::token.set(context, settings.handle);
    set_rights(context, settings.pd, settings.rights);
    return image;
}

void add_connection(QpImage& image, const OffloadSettings& settings, const Placing& placing) {
    u8* const context = context_of(image);
    set_rights(context, settings.pd, settings.rights);
    set_path(context, settings);
    set_tcp(context, settings);
    set_rdma(context, settings);
    QpContext::arp_index.set(context, placing.arp_index);
    QpContext::source_ip_index.set(context, placing.source_ip_index);
    QpContext::streams_first.set(context, placing.streams_first);
    QpContext::awaits_fpdu.set(context, placing.streams_first || !settings.rdma.may_send_first);

    const TcpSettings& tcp = settings.tcp;
    Supplement& more = image.supplement;
    more.reassembly_ring = settings.reassembly_ring;
    more.reassembly_bytes = settings.reassembly_bytes;
    more.initial_rto = tcp.initial_rto;
    more.min_rto = tcp.min_rto;
    more.max_rto = tcp.max_rto;
    more.ack_delay = tcp.ack_delay;
    more.close_timeout = tcp.close_timeout;
    more.initial_window = tcp.initial_window;
    more.mulpdu = settings.rdma.mulpdu;
    more.retries = tcp.retries;
    more.ack_interval = tcp.ack_interval;
    more.ack_on_push = tcp.ack_on_push ? 1 : 0;
    more.send_markers = settings.rdma.send_markers ? 1 : 0;
}

void fit_to_context(OffloadSettings& settings) {
    const auto whole_seconds = [](u32 time, u64 most) {
        return static_cast<u32>(lesser(divide_up<u64>(time, kKeepAliveUnit), most) * kKeepAliveUnit);
    };
    TcpSettings& tcp = settings.tcp;
    tcp.keep_alive_idle = whole_seconds(tcp.keep_alive_idle, ~u32{0} / kKeepAliveUnit);
    tcp.keep_alive_interval = whole_seconds(tcp.keep_alive_interval, QpContext::keep_alive_interval.kMask);
    tcp.duplicate_threshold = lesser<u8>(tcp.duplicate_threshold, QpContext::duplicate_acks.kMask);
    u8& inbound_reads = settings.rdma.inbound_read_limit;
    inbound_reads = kInboundReads[code_among(kInboundReads, inbound_reads)];
}

}  // namespace stormsim::nes
