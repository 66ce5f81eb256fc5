#pragma once

// MPA Requests and Replies (RFC 5044 section 7.1, RFC 6581). They are read here and not by the connection
// manager's code, which is what is being judged.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/hsi/stream_control.h"

namespace stormsim::capture {

inline constexpr u32 kStartupKeyBytes = 16;
inline constexpr u32 kStartupHeaderBytes = 20;
/// The bits of IRD and ORD in their words, which follow the header.
inline constexpr u16 kReadLimitBits = 0x3fff;

struct Startup {
    std::string key;
    bool markers = false;
    bool crc = false;
    bool rejects = false;
    bool enhanced = false;
    u8 revision = 0;
    u16 inbound_reads = kMostReads;
    u16 outbound_reads = kMostReads;
    std::vector<Rtr> rtrs;  ///< None without peer-to-peer set-up
    std::vector<u8> private_data;
    u32 bytes = 0;
};

bool has_startup_key(std::span<const u8> bytes);

/// Of the start of a stream; nothing if the frame is not whole.
std::optional<Startup> read_startup(std::span<const u8> stream);

}  // namespace stormsim::capture
