#pragma once

// What a UDA QP's WQEs and CQEs have beside those of any QP. Bits are from i40iw_d.h, and their words from
// Linux's i40iw_puda.c.

#include "models/base/bit_field.h"

namespace stormsim::i40iw {

/// IIPT. Linux uses the codes 1 and 3; the others are those of the X722's LAN descriptors.
enum class UdaNetwork : u8 { Other, Ipv6, Ipv4, Ipv4WithChecksum };
/// L4T. Linux uses Tcp; the others are those of the LAN descriptors. SCTP's CRC is not made.
enum class UdaTransport : u8 { Other, Tcp, Sctp, Udp };

/// A Send of one fragment, whose address is physical. The header lengths say where the checksums go.
struct UdaSendWqe {
    STORMSIM_RECORD(UdaSendWqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 32;
    static constexpr u8 kSend = 3;
    STORMSIM_BITS(address, u64, 0);
    STORMSIM_BITS(bytes, u32, 8);
    STORMSIM_BITS(next_header, u32, 16, 16, 8);  ///< With an address vector. Its word is assumed
    STORMSIM_BITS(transport_words, u32, 16, 24, 4);
    STORMSIM_BITS(network, u32, 16, 28, 2);
    STORMSIM_BITS(transport, u32, 16, 30, 2);
    STORMSIM_BITS(ip_words, u32, 20, 16, 7);
    /// Of two bytes. With none, the address vector gives the Ethernet and IP headers, which is assumed.
    STORMSIM_BITS(mac_words, u32, 20, 24, 7);
    STORMSIM_BITS(address_vector, u32, 24, 0, 16);
    STORMSIM_BITS(opcode, u32, 28, 0, 6);
    STORMSIM_BITS(loops_back, u32, 28, 12, 1);
    STORMSIM_BITS(signalled, u32, 28, 30, 1);
    STORMSIM_BITS(valid, u32, 28, 31, 1);
};

struct UdaReceiveWqe {
    STORMSIM_RECORD(UdaReceiveWqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 32;
    STORMSIM_BITS(address, u64, 0);
    STORMSIM_BITS(bytes, u32, 8);
    STORMSIM_BITS(valid, u32, 28, 31, 1);
};

/// L3PROTO. Linux takes zero for IPv4 and all else for IPv6, so the code for neither is assumed.
enum class UdaL3 : u8 { Ipv4, Ipv6, Other = 3 };
/// L4PROTO. Linux ignores it, so the codes are assumed.
enum class UdaL4 : u8 { Tcp, Udp, Other = 3 };

/// Of a receive.
struct UdaCqe {
    STORMSIM_RECORD(UdaCqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 32;
    STORMSIM_BITS(frame_bytes, u32, 0, 0, 14);
    STORMSIM_BITS(l3, u32, 16, 0, 2);
    STORMSIM_BITS(l4, u32, 16, 16, 2);
    STORMSIM_BITS(tagged, u32, 28, 18, 1);
};

}  // namespace stormsim::i40iw
