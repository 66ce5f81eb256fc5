#pragma once

// The headers of a RoCEv2 frame over IPv4, and of a pause frame.

#include "models/base/bit_field.h"

namespace stormsim {

struct WireFormat {
    static constexpr ByteOrder kOrder = ByteOrder::Big;
};

enum class EtherType : u16 { Ipv4 = 0x0800, Arp = 0x0806, Vlan = 0x8100, Ipv6 = 0x86dd, MacControl = 0x8808 };

struct EthernetHeader : WireFormat {
    STORMSIM_RECORD(EthernetHeader);
    static constexpr u32 kBytes = 14;
    STORMSIM_BITS(destination, u64, 0, 16, 48);
    STORMSIM_BITS(source, u64, 6, 16, 48);
    STORMSIM_BITS(type, u16, 12);
};

/// IEEE 802.1Q: what follows an Ethernet header of type Vlan.
struct VlanTag : WireFormat {
    STORMSIM_RECORD(VlanTag);
    static constexpr u32 kBytes = 4;
    STORMSIM_BITS(priority, u16, 0, 13, 3);
    STORMSIM_BITS(drop_eligible, u16, 0, 12, 1);
    STORMSIM_BITS(id, u16, 0, 0, 12);
    STORMSIM_BITS(type, u16, 2);
};

/// IEEE 802.3 annex 31B: what follows an Ethernet header of type MacControl.
struct PauseHeader : WireFormat {
    STORMSIM_RECORD(PauseHeader);
    static constexpr u32 kBytes = 4;
    static constexpr u64 kDestinationMac = 0x0180c2000001;
    static constexpr u16 kOpcode = 1;
    STORMSIM_BITS(opcode, u16, 0);
    STORMSIM_BITS(quanta, u16, 2);
};

/// RFC 791, without options.
struct Ipv4Header : WireFormat {
    STORMSIM_RECORD(Ipv4Header);
    static constexpr u32 kBytes = 20;
    static constexpr u8 kVersion = 4;
    static constexpr u8 kUdp = 17;
    STORMSIM_BITS(version, u8, 0, 4, 4);
    STORMSIM_BITS(header_words, u8, 0, 0, 4);
    STORMSIM_BITS(traffic_class, u8, 1);
    STORMSIM_BITS(total_bytes, u16, 2);
    STORMSIM_BITS(identification, u16, 4);
    STORMSIM_BITS(dont_fragment, u16, 6, 14, 1);
    STORMSIM_BITS(more_fragments, u16, 6, 13, 1);
    STORMSIM_BITS(fragment_offset, u16, 6, 0, 13);
    STORMSIM_BITS(time_to_live, u8, 8);
    STORMSIM_BITS(protocol, u8, 9);
    STORMSIM_BITS(checksum, u16, 10);
    STORMSIM_BITS(source, u32, 12);
    STORMSIM_BITS(destination, u32, 16);
};

/// RFC 768.
struct UdpHeader : WireFormat {
    STORMSIM_RECORD(UdpHeader);
    static constexpr u32 kBytes = 8;
    static constexpr u16 kRocePort = 4791;
    STORMSIM_BITS(source_port, u16, 0);
    STORMSIM_BITS(destination_port, u16, 2);
    STORMSIM_BITS(total_bytes, u16, 4);
    STORMSIM_BITS(checksum, u16, 6);
};

/// InfiniBand's base transport header.
struct Bth : WireFormat {
    STORMSIM_RECORD(Bth);
    static constexpr u32 kBytes = 12;
    static constexpr u16 kDefaultPartition = 0xffff;
    STORMSIM_BITS(opcode, u8, 0);
    STORMSIM_BITS(solicited, u8, 1, 7, 1);
    STORMSIM_BITS(migrated, u8, 1, 6, 1);
    STORMSIM_BITS(pad_bytes, u8, 1, 4, 2);
    STORMSIM_BITS(version, u8, 1, 0, 4);
    STORMSIM_BITS(partition_key, u16, 2);
    STORMSIM_BITS(congestion, u32, 4, 24, 8);  ///< FECN, BECN and six reserved bits
    STORMSIM_BITS(destination_qp, u32, 4, 0, 24);
    STORMSIM_BITS(ack_request, u32, 8, 31, 1);
    STORMSIM_BITS(psn, u32, 8, 0, 24);
};

/// The RDMA extended transport header.
struct Reth : WireFormat {
    STORMSIM_RECORD(Reth);
    static constexpr u32 kBytes = 16;
    STORMSIM_BITS(address, u64, 0);
    STORMSIM_BITS(key, u32, 8);
    STORMSIM_BITS(dma_bytes, u32, 12);
};

/// The acknowledge extended transport header.
struct Aeth : WireFormat {
    STORMSIM_RECORD(Aeth);
    static constexpr u32 kBytes = 4;
    STORMSIM_BITS(syndrome, u32, 0, 24, 8);
    STORMSIM_BITS(msn, u32, 0, 0, 24);
};

}  // namespace stormsim
