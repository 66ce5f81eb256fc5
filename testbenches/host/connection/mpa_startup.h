#pragma once

// MPA's Request and Reply, and what two ends make of them (RFC 5044 section 7.1, RFC 6581).

#include <span>

#include "testbenches/host/connections.h"

namespace stormsim {

inline constexpr u32 kStartupHeaderBytes = 20;
/// With the four that an enhanced frame takes for itself.
inline constexpr u32 kMostPrivateBytes = 512;

// RFC 6581 section 8
inline constexpr TerminateCode kStartupCatastrophic{0x2005};
inline constexpr TerminateCode kInsufficientIrd{0x2006};
inline constexpr TerminateCode kNoMatchingRtr{0x2007};

enum class StartupKind : u8 { Request, Reply };

struct StartupFrame {
    MpaOffer offer;  ///< Its `rtrs` are empty unless it is peer-to-peer, and may be so even then
    bool peer_to_peer = false;
    bool rejected = false;
};

u32 room_for_private_data(const MpaOffer& offer);
std::vector<u8> encode_startup(StartupKind kind, const StartupFrame& frame);

struct ParsedStartup {
    StartupFrame frame;
    u32 bytes = 0;                ///< Zero until it is whole
    const char* fault = nullptr;  ///< Why no more bytes could make it right
};

/// Takes the start of a stream, cut anywhere.
ParsedStartup parse_startup(StartupKind kind, std::span<const u8> stream);

struct Agreement {
    RdmaSettings settings{};                   ///< But for `consumed`
    const char* fault = nullptr;               ///< Why the connection cannot go on
    std::optional<TerminateCode> terminate{};  ///< To send then. Without one the connection is just closed
};

StartupFrame request_for(const MpaOffer& own);

struct Response {
    StartupFrame reply;
    Agreement agreement;
};
Response respond(const StartupFrame& request, const MpaOffer& own);

/// The initiator's side. Its IRD may grow up to `most_inbound_reads`.
Agreement conclude(const MpaOffer& own, const StartupFrame& reply, u8 most_inbound_reads);

}  // namespace stormsim
