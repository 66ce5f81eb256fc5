#include "testbenches/host/connection/mpa_startup.h"

#include <algorithm>
#include <string_view>

#include "models/wire/headers.h"

namespace stormsim {
namespace {

struct StartupHeader : WireFormat {
    STORMSIM_RECORD(StartupHeader);
    STORMSIM_BITS(markers, u8, 16, 7, 1);
    STORMSIM_BITS(crc, u8, 16, 6, 1);
    STORMSIM_BITS(rejected, u8, 16, 5, 1);
    STORMSIM_BITS(enhanced, u8, 16, 4, 1);
    STORMSIM_BITS(revision, u8, 17);
    STORMSIM_BITS(private_bytes, u16, 18);
    // The private data of an enhanced frame starts with these.
    STORMSIM_BITS(peer_to_peer, u16, 20, 15, 1);
    STORMSIM_BITS(send_rtr, u16, 20, 14, 1);
    STORMSIM_BITS(inbound_reads, u16, 20, 0, 14);
    STORMSIM_BITS(write_rtr, u16, 22, 15, 1);
    STORMSIM_BITS(read_rtr, u16, 22, 14, 1);
    STORMSIM_BITS(outbound_reads, u16, 22, 0, 14);
};

constexpr u32 kEnhancedBytes = 4;
constexpr u8 kEnhancedRevision = 2;

std::string_view startup_key(StartupKind kind) {
    return kind == StartupKind::Request ? "MPA ID Req Frame" : "MPA ID Rep Frame";
}

bool is_enhanced(const MpaOffer& offer) { return offer.enhanced && offer.revision >= kEnhancedRevision; }
bool offers(const MpaOffer& offer, Rtr rtr) { return std::ranges::count(offer.rtrs, rtr) > 0; }

void read_enhancement(const u8* header, StartupFrame& frame) {
    frame.peer_to_peer = StartupHeader::peer_to_peer.get(header) != 0;
    frame.offer.inbound_reads = StartupHeader::inbound_reads.get(header);
    frame.offer.outbound_reads = StartupHeader::outbound_reads.get(header);
    for (const auto& [rtr, offered] : {std::pair{Rtr::Write, StartupHeader::write_rtr.get(header)},
                                       {Rtr::Read, StartupHeader::read_rtr.get(header)},
                                       {Rtr::Send, StartupHeader::send_rtr.get(header)}}) {
        if (frame.peer_to_peer && offered != 0) {
            frame.offer.rtrs.push_back(rtr);
        }
    }
}

u8 read_limit(u16 reads) { return static_cast<u8>(lesser<u32>(reads, kMostReads)); }

/// All but the RTR. An unenhanced peer's limits are kReadsNotNegotiated, which lowers nothing.
RdmaSettings common_terms(const MpaOffer& own, const MpaOffer& peer, bool initiator) {
    return {.mulpdu = own.mulpdu,
            .inbound_read_limit = read_limit(own.inbound_reads),
            .outbound_read_limit = read_limit(lesser(own.outbound_reads, peer.inbound_reads)),
            .access = own.access,
            .version = own.version,
            .initiator = initiator,
            .crc = own.crc || peer.crc,
            .send_markers = peer.markers,
            .receive_markers = own.markers,
            .may_send_first = own.may_send_first,
            .vendor_terminate_codes = own.vendor_terminate_codes};
}

Rtr first_common(std::span<const Rtr> own, const MpaOffer& peer) {
    const auto found = std::ranges::find_if(own, [&](Rtr rtr) { return offers(peer, rtr); });
    return found != own.end() ? *found : Rtr::None;
}

bool can_speak(const MpaOffer& higher, const MpaOffer& lower) {
    return higher.revision == lower.revision || (higher.revision == kEnhancedRevision && lower.revision == 1);
}

}  // namespace

u32 room_for_private_data(const MpaOffer& offer) {
    return kMostPrivateBytes - (is_enhanced(offer) ? kEnhancedBytes : 0);
}

std::vector<u8> encode_startup(StartupKind kind, const StartupFrame& frame) {
    const MpaOffer& offer = frame.offer;
    const std::size_t private_bytes = (is_enhanced(offer) ? kEnhancedBytes : 0) + offer.private_data.size();
    u8 header[kStartupHeaderBytes + kEnhancedBytes] = {};
    std::ranges::copy(startup_key(kind), header);
    StartupHeader::markers.set(header, offer.markers);
    StartupHeader::crc.set(header, offer.crc);
    StartupHeader::rejected.set(header, frame.rejected);
    StartupHeader::enhanced.set(header, is_enhanced(offer));
    StartupHeader::revision.set(header, offer.revision);
    StartupHeader::private_bytes.set(header, private_bytes);
    StartupHeader::peer_to_peer.set(header, frame.peer_to_peer);
    StartupHeader::send_rtr.set(header, frame.peer_to_peer && offers(offer, Rtr::Send));
    StartupHeader::write_rtr.set(header, frame.peer_to_peer && offers(offer, Rtr::Write));
    StartupHeader::read_rtr.set(header, frame.peer_to_peer && offers(offer, Rtr::Read));
    StartupHeader::inbound_reads.set(header, offer.inbound_reads);
    StartupHeader::outbound_reads.set(header, offer.outbound_reads);
    std::vector<u8> bytes(kStartupHeaderBytes + private_bytes);
    std::ranges::copy(offer.private_data,
                      std::copy_n(header, bytes.size() - offer.private_data.size(), bytes.begin()));
    return bytes;
}

ParsedStartup parse_startup(StartupKind kind, std::span<const u8> stream) {
    const std::string_view key = startup_key(kind).substr(0, stream.size());
    if (!std::equal(key.begin(), key.end(), stream.begin())) {
        return {.fault = "the peer's start-up frame has the wrong key"};
    }
    if (stream.size() < kStartupHeaderBytes) {
        return {};
    }
    const u8* const header = stream.data();
    ParsedStartup parsed;
    MpaOffer& offer = parsed.frame.offer;
    offer.revision = StartupHeader::revision.get(header);
    offer.enhanced = offer.revision >= kEnhancedRevision && StartupHeader::enhanced.get(header) != 0;
    const u32 private_bytes = StartupHeader::private_bytes.get(header);
    const u32 own_bytes = offer.enhanced ? kEnhancedBytes : 0;
    if (offer.revision > kEnhancedRevision) {
        return {.fault = "the peer's MPA revision is unknown"};
    }
    if (private_bytes > kMostPrivateBytes || private_bytes < own_bytes) {
        return {.fault = "the peer's private data has an impossible length"};
    }
    if (stream.size() < kStartupHeaderBytes + private_bytes) {
        return {};
    }
    parsed.bytes = kStartupHeaderBytes + private_bytes;
    parsed.frame.rejected = kind == StartupKind::Reply && StartupHeader::rejected.get(header) != 0;
    offer.markers = StartupHeader::markers.get(header) != 0;
    offer.crc = StartupHeader::crc.get(header) != 0;
    offer.inbound_reads = offer.outbound_reads = kReadsNotNegotiated;
    offer.rtrs.clear();
    if (offer.enhanced) {
        read_enhancement(header, parsed.frame);
    }
    offer.private_data.assign(header + kStartupHeaderBytes + own_bytes, header + parsed.bytes);
    return parsed;
}

StartupFrame request_for(const MpaOffer& own) {
    return {.offer = own, .peer_to_peer = is_enhanced(own) && !own.rtrs.empty()};
}

Response respond(const StartupFrame& request, const MpaOffer& own) {
    const MpaOffer& peer = request.offer;
    if (!can_speak(own, peer)) {
        return {.agreement = {.fault = "the peer's MPA revision is not ours"}};
    }
    if (own.private_data.size() > room_for_private_data(peer)) {
        return {.agreement = {.fault = "the private data does not fit an enhanced Reply"}};
    }
    Response response{{.offer = own, .peer_to_peer = request.peer_to_peer}, {common_terms(own, peer, false)}};
    MpaOffer& reply = response.reply.offer;
    RdmaSettings& terms = response.agreement.settings;
    reply.revision = peer.revision;
    reply.enhanced = peer.enhanced;
    if (request.peer_to_peer) {
        // A responder cannot decline peer-to-peer set-up. With no RTR in common it names one of its own.
        const auto usable = own.rtrs.empty() ? std::span<const Rtr>(kEveryRtr) : std::span(own.rtrs);
        const Rtr common = first_common(usable, peer);
        terms.rtr = common != Rtr::None ? common : usable.front();
        reply.rtrs = {terms.rtr};
    }
    if (terms.rtr == Rtr::Read) {
        terms.inbound_read_limit = std::max<u8>(terms.inbound_read_limit, 1);
    }
    reply.inbound_reads =
        peer.outbound_reads == kReadsNotNegotiated ? kReadsNotNegotiated : terms.inbound_read_limit;
    reply.outbound_reads =
        peer.inbound_reads == kReadsNotNegotiated ? kReadsNotNegotiated : terms.outbound_read_limit;
    return response;
}

Agreement conclude(const MpaOffer& own, const StartupFrame& reply, u8 most_inbound_reads) {
    const MpaOffer& peer = reply.offer;
    if (!can_speak(own, peer)) {
        return {.fault = "the peer's MPA revision is not ours"};
    }
    RdmaSettings terms = common_terms(own, peer, true);
    if (is_enhanced(own) != peer.enhanced) {
        return {terms, "only one of the Request and the Reply is enhanced", kStartupCatastrophic};
    }
    if (peer.outbound_reads != kReadsNotNegotiated) {
        if (peer.outbound_reads > most_inbound_reads) {
            return {terms, "the peer wants more Reads outstanding than the QP can take", kInsufficientIrd};
        }
        terms.inbound_read_limit = std::max(terms.inbound_read_limit, read_limit(peer.outbound_reads));
    }
    if (request_for(own).peer_to_peer || reply.peer_to_peer) {
        std::vector<Rtr> usable = own.rtrs;
        if (peer.inbound_reads == 0) {
            std::erase(usable, Rtr::Read);
        }
        terms.rtr = first_common(usable, peer);
        if (terms.rtr == Rtr::None) {
            return {terms, "the two ends have no ready-to-receive message in common", kNoMatchingRtr};
        }
    }
    if (terms.rtr == Rtr::Read) {
        terms.outbound_read_limit = std::max<u8>(terms.outbound_read_limit, 1);
    }
    return {terms};
}

}  // namespace stormsim
