#pragma once

// The MPA, DDP and RDMAP vocabulary (RFC 5044, 5041 and 5040) that microcode and the blocks share.

#include "models/wire/tcp.h"

namespace stormsim {

/// A received header can hold any other value up to 15 too.
enum class RdmapOpcode : u8 {
    Write,
    ReadRequest,
    ReadResponse,
    Send,
    SendInvalidate,
    SendSolicited,
    SendSolicitedInvalidate,
    Terminate,
};

constexpr bool is_send(RdmapOpcode opcode) {
    return opcode >= RdmapOpcode::Send && opcode <= RdmapOpcode::SendSolicitedInvalidate;
}
constexpr bool is_tagged(RdmapOpcode opcode) {
    return opcode == RdmapOpcode::Write || opcode == RdmapOpcode::ReadResponse;
}
constexpr bool invalidates(RdmapOpcode opcode) {
    return opcode == RdmapOpcode::SendInvalidate || opcode == RdmapOpcode::SendSolicitedInvalidate;
}
constexpr bool is_solicited(RdmapOpcode opcode) {
    return opcode == RdmapOpcode::SendSolicited || opcode == RdmapOpcode::SendSolicitedInvalidate;
}

enum class DdpQueue : u32 { Send, ReadRequest, Terminate };

/// Of DDP and RDMAP alike.
enum class RdmaVersion : u8 { Consortium, Ietf };

inline constexpr u32 kTaggedHeaderBytes = 14;
inline constexpr u32 kUntaggedHeaderBytes = 18;
inline constexpr u32 kReadRequestBytes = 28;
inline constexpr u32 kMostTerminateBytes = 4 + 2 + kUntaggedHeaderBytes + kReadRequestBytes;

/// An FPDU's length field and DDP header, with every bit kept. Fields that its kind lacks are zero.
struct DdpHeader {
    STORMSIM_RECORD(DdpHeader);
    STORMSIM_FIELD(VirtualAddress, tagged_offset);
    STORMSIM_FIELD(Key, key);  ///< The STag to write to, or to invalidate
    STORMSIM_FIELD(DdpQueue, queue);
    STORMSIM_FIELD(u32, msn);
    STORMSIM_FIELD(u32, message_offset);
    STORMSIM_FIELD(u16, ulpdu_bytes);
    STORMSIM_FIELD(u8, ddp_control);
    STORMSIM_FIELD(u8, rdmap_control);
    STORMSIM_FIELD(u32, reserved);

    static constexpr u8 kTagged = 0x80;
    static constexpr u8 kLast = 0x40;

    [[nodiscard]] constexpr bool tagged() const { return (ddp_control & kTagged) != 0; }
    [[nodiscard]] constexpr bool last() const { return (ddp_control & kLast) != 0; }
    [[nodiscard]] constexpr RdmaVersion ddp_version() const { return RdmaVersion(ddp_control & 3U); }
    [[nodiscard]] constexpr RdmaVersion rdmap_version() const { return RdmaVersion(rdmap_control >> 6U); }
    [[nodiscard]] constexpr RdmapOpcode opcode() const { return RdmapOpcode(rdmap_control & 0xfU); }
    [[nodiscard]] constexpr u32 bytes() const { return tagged() ? kTaggedHeaderBytes : kUntaggedHeaderBytes; }
    /// Zero if the ULPDU is too short for its header.
    [[nodiscard]] constexpr u32 payload_bytes() const {
        return ulpdu_bytes - lesser<u32>(ulpdu_bytes, bytes());
    }
};

/// The header of a message's first segment, without its length, its last bit or any target.
constexpr DdpHeader ddp_header(RdmapOpcode opcode, RdmaVersion version) {
    return {.queue = opcode == RdmapOpcode::ReadRequest ? DdpQueue::ReadRequest
                     : opcode == RdmapOpcode::Terminate ? DdpQueue::Terminate
                                                        : DdpQueue::Send,
            .ddp_control = static_cast<u8>((is_tagged(opcode) ? DdpHeader::kTagged : 0U) | raw(version)),
            .rdmap_control = static_cast<u8>((u32{raw(version)} << 6U) | raw(opcode))};
}

/// Layer (4 bits), error type (4) and error code (8).
enum class TerminateCode : u16 {};
enum class TerminateLayer : u8 { Rdmap, Ddp, Llp };
constexpr TerminateLayer layer_of(TerminateCode code) { return TerminateLayer(raw(code) >> 12U); }

/// RFC 5040 figure 10: only a remote protection error quotes the header of a Read Request.
constexpr bool quotes_read_request(TerminateCode code) { return raw(code) >> 8U == 0x01; }

/// The bits of a Terminate's third byte, which say what follows its control word.
inline constexpr u8 kTerminateHasLength = 0x80;
inline constexpr u8 kTerminateHasDdpHeader = 0x40;
inline constexpr u8 kTerminateHasReadRequest = 0x20;

inline constexpr u32 kMpaLengthBytes = 2;
inline constexpr u32 kMpaCrcBytes = 4;
inline constexpr u32 kMarkerBytes = 4;
inline constexpr u32 kMarkerInterval = 512;
inline constexpr u32 kBytesBetweenMarkers = kMarkerInterval - kMarkerBytes;
inline constexpr u32 kSmallestMulpdu = 128;

/// An FPDU without its markers: length, ULPDU, pad and CRC.
constexpr u32 fpdu_bytes(u32 ulpdu_bytes) {
    return round_up(kMpaLengthBytes + ulpdu_bytes, 4U) + kMpaCrcBytes;
}

/// RFC 5044 section 4.5: the largest ULPDU whose FPDU always fits a segment.
constexpr u32 mulpdu_for(u32 mss, bool markers) {
    const u32 overhead = 6 + mss % 4 + (markers ? kMarkerBytes * divide_up(mss, kMarkerInterval) : 0);
    return mss < kSmallestMulpdu + overhead ? kSmallestMulpdu : mss - overhead;
}

/// How one direction of a stream is framed from some place on.
struct MpaFraming {
    STORMSIM_RECORD(MpaFraming);
    STORMSIM_FIELD(u16, phase);  ///< The place's distance from the start of the FPDUs, modulo 512
    STORMSIM_FIELD(bool, markers);
    STORMSIM_FIELD(bool, crc);

    [[nodiscard]] constexpr MpaFraming after(u32 stream_bytes) const {
        return {static_cast<u16>((phase + stream_bytes) % kMarkerInterval), markers, crc};
    }

    [[nodiscard]] constexpr u32 before_marker() const { return (kMarkerInterval - phase) % kMarkerInterval; }

    /// How much of the stream so many bytes of FPDUs take. A marker just behind them belongs to what follows.
    [[nodiscard]] constexpr u32 with_markers(u32 bytes) const {
        return !markers || bytes <= before_marker()
                   ? bytes
                   : bytes + kMarkerBytes * divide_up(bytes - before_marker(), kBytesBetweenMarkers);
    }

    /// How many of so many bytes of the stream are not markers.
    [[nodiscard]] constexpr u32 without_markers(u32 stream_bytes) const {
        if (!markers || stream_bytes <= before_marker()) {
            return stream_bytes;
        }
        const u32 marked = stream_bytes - before_marker();
        return stream_bytes - kMarkerBytes * (marked / kMarkerInterval) -
               lesser(marked % kMarkerInterval, kMarkerBytes);
    }
};

}  // namespace stormsim
