#include "testbenches/capture/settings.h"

#include <algorithm>

#include "models/wire/segment.h"
#include "testbenches/system/connection_settings.h"

namespace stormsim::capture {
namespace {

constexpr u16 kDefaultMss = 536;  // RFC 9293
constexpr u16 kSmallestMss = 64;

u16 mss_of(const RecordedSegment& syn) {
    return syn.options.mss == 0 ? kDefaultMss : std::max(syn.options.mss, kSmallestMss);
}

}  // namespace

Bytes mtu_of(const Connection& connection, u32 end) {
    return Bytes(mss_of(connection.syns[end]) + (is_ipv4(connection.addresses[end].ip) ? 40U : 60U));
}

StreamOptions stream_options_of(const Connection& connection, u32 end, const SystemConfig& config) {
    const RecordedSegment& syn = connection.syns[end];
    const Address& address = connection.addresses[end];
    TcpSettings tcp = iwarp_settings(config, end, {}).options.tcp;
    tcp.mss = std::min(mss_of(syn), mss_for(static_cast<u32>(config.link.mtu.count()), is_ipv4(address.ip)));
    tcp.window_scale = syn.options.has_window_scale;
    tcp.timestamps = syn.tcp.has_timestamps;
    tcp.sack = syn.options.sack_permitted;
    // The capture's ACKs decide what is sent when, and its times say nothing of the chip's. So timeouts are
    // long, and the congestion window starts wide open.
    constexpr u32 kMinute = 60'000'000;
    constexpr u64 kOpenWindow = 4096;
    tcp.initial_rto = tcp.min_rto = tcp.max_rto = tcp.close_timeout = kMinute;
    tcp.keep_alive_idle = 0;
    tcp.retries = static_cast<u8>(TcpConfig{}.retries);
    tcp.initial_window = static_cast<u16>(config.tcp.initial_window.value_or(kOpenWindow));
    return {.tcp = tcp, .initial_sequence = syn.tcp.sequence, .local_port = address.port};
}

MpaOffer offer_of(const Recording& recording, u32 end, const SystemConfig& config) {
    const Startup startup = recording.ends[end].startup.value_or(Startup{.revision = 1});
    MpaOffer offer{.revision = startup.revision,
                   .enhanced = startup.enhanced,
                   .crc = startup.crc,
                   .markers = startup.markers,
                   .inbound_reads = startup.inbound_reads,
                   .outbound_reads = startup.outbound_reads,
                   .rtrs = startup.rtrs,
                   .private_data = startup.private_data,
                   .mulpdu = static_cast<u16>(config.iwarp.mulpdu.value_or(0_B).count()),
                   .may_send_first = recording.responder_sends_first,
                   .vendor_terminate_codes = config.iwarp.terminate_codes == TerminateCodes::Vendor};
    if (const auto used = std::ranges::find(offer.rtrs, recording.rtr()); used != offer.rtrs.end()) {
        std::iter_swap(offer.rtrs.begin(), used);
    }
    const auto is_of_consortium = [](const Transcript& each) {
        const std::vector<Fpdu>& fpdus = each.messages.fpdus;
        return fpdus.empty() || (fpdus[0].header.ddp_version() == RdmaVersion::Consortium &&
                                 fpdus[0].header.rdmap_version() == RdmaVersion::Consortium);
    };
    if (std::ranges::all_of(recording.ends, is_of_consortium)) {
        offer.version = RdmaVersion::Consortium;
    }
    return offer;
}

}  // namespace stormsim::capture
