#pragma once

// The RoCEv2 reliable-connection vocabulary that microcode and the fixed-function blocks share.

#include "models/base/ids.h"
#include "models/base/reflect.h"

namespace stormsim {

/// BTH opcodes. A received packet can hold any other value too.
enum class Opcode : u8 {
    SendFirst = 0x00,
    SendMiddle = 0x01,
    SendLast = 0x02,
    SendOnly = 0x04,
    WriteFirst = 0x06,
    WriteMiddle = 0x07,
    WriteLast = 0x08,
    WriteOnly = 0x0a,
    ReadRequest = 0x0c,
    ReadResponseFirst = 0x0d,
    ReadResponseMiddle = 0x0e,
    ReadResponseLast = 0x0f,
    ReadResponseOnly = 0x10,
    Acknowledge = 0x11,
    AtomicAcknowledge = 0x12,
};

template <class... Opcodes>
constexpr bool is_any_of(Opcode opcode, Opcodes... set) {
    return raw(opcode) < 32 && ((((1U << raw(set)) | ...) >> raw(opcode)) & 1U) != 0;
}

constexpr bool is_reliable_connection(Opcode opcode) { return raw(opcode) < 0x20; }
constexpr bool is_send(Opcode opcode) {
    using enum Opcode;
    return is_any_of(opcode, SendFirst, SendMiddle, SendLast, SendOnly);
}
constexpr bool is_write(Opcode opcode) {
    using enum Opcode;
    return is_any_of(opcode, WriteFirst, WriteMiddle, WriteLast, WriteOnly);
}
constexpr bool is_read_response(Opcode opcode) {
    return opcode >= Opcode::ReadResponseFirst && opcode <= Opcode::ReadResponseOnly;
}
constexpr bool is_response(Opcode opcode) {
    return opcode >= Opcode::ReadResponseFirst && opcode <= Opcode::AtomicAcknowledge;
}
constexpr bool starts_message(Opcode opcode) {
    using enum Opcode;
    return is_any_of(opcode, SendFirst, SendOnly, WriteFirst, WriteOnly, ReadRequest, ReadResponseFirst,
                     ReadResponseOnly);
}
constexpr bool ends_message(Opcode opcode) {
    using enum Opcode;
    return is_any_of(opcode, SendLast, SendOnly, WriteLast, WriteOnly, ReadRequest, ReadResponseLast,
                     ReadResponseOnly);
}
constexpr bool has_reth(Opcode opcode) {
    using enum Opcode;
    return is_any_of(opcode, WriteFirst, WriteOnly, ReadRequest);
}
constexpr bool has_aeth(Opcode opcode) { return is_response(opcode) && opcode != Opcode::ReadResponseMiddle; }

/// The AETH syndrome. Bits 6:5 are its class, and the rest a credit count, an RNR delay or a NAK code.
enum class Syndrome : u8 {
    Ack = 0x1f,  ///< With the code for "no credit count"
    RnrNak = 0x20,
    SequenceError = 0x60,
    InvalidRequest = 0x61,
    RemoteAccessError = 0x62,
    RemoteOperationalError = 0x63,
};

constexpr bool is_ack(Syndrome syndrome) { return (raw(syndrome) & 0x60U) == 0; }
constexpr bool is_rnr_nak(Syndrome syndrome) { return (raw(syndrome) & 0x60U) == raw(Syndrome::RnrNak); }
constexpr Syndrome rnr_nak(u8 timer_code) { return Syndrome(raw(Syndrome::RnrNak) | (timer_code & 0x1fU)); }

/// The delay that an RNR NAK asks for: 10, 20, 30, 40, 60, 80, 120 and so on. Code 0 is the longest.
constexpr u32 rnr_delay_microseconds(Syndrome syndrome) {
    const u32 code = ((raw(syndrome) + 31U) & 0x1fU) + 1;
    return code == 1 ? 10 : (code % 2 == 0 ? 10U : 15U) << (code / 2);
}

/// An RNR retry count that never runs out.
inline constexpr u8 kEndlessRnrRetries = 7;

/// How many PSNs a message takes. An empty one takes one.
constexpr u32 packets_for(u32 bytes, u8 mtu_log2) { return bytes == 0 ? 1 : ((bytes - 1) >> mtu_log2) + 1; }

/// The transport headers of one packet. Fields of an extended header that its opcode lacks are zero.
struct TransportHeaders {
    STORMSIM_RECORD(TransportHeaders);
    STORMSIM_FIELD(Opcode, opcode);
    STORMSIM_FIELD(bool, ack_request);
    STORMSIM_FIELD(bool, solicited);
    STORMSIM_FIELD(Syndrome, syndrome);
    STORMSIM_FIELD(Psn, psn);
    STORMSIM_FIELD(u32, msn);
    STORMSIM_FIELD(u32, payload_bytes);  ///< Without the pad
    STORMSIM_FIELD(VirtualAddress, address);
    STORMSIM_FIELD(Key, key);
    STORMSIM_FIELD(u32, dma_bytes);
};

/// Where a connection's packets go.
struct Route {
    STORMSIM_RECORD(Route);
    STORMSIM_FIELD(MacAddress, mac);
    STORMSIM_FIELD(Ipv4Address, ip);
    STORMSIM_FIELD(QpNumber, qp);
};

}  // namespace stormsim
