#pragma once

// The payloads that RDMAP itself writes: Read Requests and Terminates (RFC 5040 sections 4.4 and 4.8).

#include "models/microcode/step.h"

namespace stormsim::microcode::iwarp {

/// Its MSN is left out.
PeerRead decode_read_request(const u64* words);
/// Fills four words.
void encode_read_request(const PeerRead& read, u64* words);

/// A Terminate's first four bytes.
u32 terminate_control(const u64* words);
u32 terminate_bytes(const Offence& offence);
/// Fills seven words.
void encode_terminate(const Offence& offence, TerminateCode code, u64* words);

/// Of an error in this FPDU of the peer's.
constexpr Origin origin_of(const DdpHeader& header) {
    switch (header.opcode()) {
        case RdmapOpcode::Write: return Origin::PeerWrite;
        case RdmapOpcode::ReadRequest: return Origin::PeerRead;
        case RdmapOpcode::ReadResponse: return Origin::OwnRead;
        default: return is_send(header.opcode()) ? Origin::ReceiveQueue : Origin::None;
    }
}

}  // namespace stormsim::microcode::iwarp
