#pragma once

// FPDUs as bytes (RFC 5044 section 4).

#include <optional>
#include <span>
#include <vector>

#include "models/wire/iwarp.h"

namespace stormsim {

/// Where the payload starts in an FPDU without markers.
constexpr u32 payload_offset(const DdpHeader& header) { return kMpaLengthBytes + header.bytes(); }

/// Makes an FPDU, but for its CRC, in `fpdu`. That has the size of the FPDU with its markers, and holds the
/// payload at `payload_offset`. The CRC covers all but the last four bytes.
void frame_fpdu(std::span<u8> fpdu, const DdpHeader& header, MpaFraming framing);

/// Appends a whole FPDU, whose length follows from the payload. `framing` is that at the stream's end.
void append_fpdu(std::vector<u8>& stream, DdpHeader header, std::span<const u8> payload, MpaFraming framing);

/// How much of the stream the FPDU at its start takes, or nothing if its length field is not there yet.
std::optional<u32> measure_fpdu(std::span<const u8> stream, MpaFraming framing);

bool has_right_crc(std::span<const u8> fpdu);

/// Copies a whole FPDU without its markers. False if one of them does not point at its start.
bool strip_markers(std::span<const u8> fpdu, MpaFraming framing, std::vector<u8>& plain);

/// Of a whole FPDU without markers. What a short ULPDU lacks reads as zero.
DdpHeader read_ddp_header(std::span<const u8> plain);

}  // namespace stormsim
