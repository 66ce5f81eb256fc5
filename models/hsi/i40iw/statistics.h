#pragma once

// The GLPES_PF counters of i40iw_register.h. Only the physical function can read them.

#include "models/base/integers.h"

namespace stormsim::i40iw {

inline constexpr u32 kStatisticsSets = 16;

/// IPv6's counters are in the order of IPv4's.
enum class Counter : u8 {
    Ip4RxOctets,
    Ip4RxPackets,
    Ip4RxDiscards,
    Ip4RxTruncated,
    Ip4RxFragments,
    Ip4RxMulticastOctets,
    Ip4RxMulticastPackets,
    Ip4TxOctets,
    Ip4TxPackets,
    Ip4TxFragments,
    Ip4TxMulticastOctets,
    Ip4TxMulticastPackets,
    Ip6RxOctets,
    Ip6RxPackets,
    Ip6RxDiscards,
    Ip6RxTruncated,
    Ip6RxFragments,
    Ip6RxMulticastOctets,
    Ip6RxMulticastPackets,
    Ip6TxOctets,
    Ip6TxPackets,
    Ip6TxFragments,
    Ip6TxMulticastOctets,
    Ip6TxMulticastPackets,
    RxVlanErrors,
    TcpRxSegments,
    TcpRxOptionErrors,
    TcpRxProtocolErrors,
    TcpTxSegments,
    TcpRetransmitted,
    UdpRxPackets,
    UdpTxPackets,
    RdmaRxWrites,
    RdmaRxReads,
    RdmaRxSends,
    RdmaTxWrites,
    RdmaTxReads,
    RdmaTxSends,
    RdmaBinds,
    RdmaInvalidations,
};
inline constexpr u32 kCounters = raw(Counter::RdmaInvalidations) + 1;

/// A counter of more than 32 bits has two registers, the low one first. Those of the next set follow.
struct CounterRegister {
    u32 offset;
    u32 bits;

    [[nodiscard]] constexpr u32 bytes() const { return bits > 32 ? 8 : 4; }
    [[nodiscard]] constexpr u32 offset_in(u32 set) const { return offset + set * bytes(); }
};

/// By Counter.
inline constexpr CounterRegister kCounterRegisters[kCounters] = {
    {0x10200, 48}, {0x10400, 48}, {0x10600, 32}, {0x10700, 32}, {0x10800, 48}, {0x10a00, 48}, {0x10c00, 48},
    {0x11a00, 48}, {0x11c00, 48}, {0x11e00, 48}, {0x12000, 48}, {0x12200, 48}, {0x10e00, 48}, {0x11000, 48},
    {0x11200, 32}, {0x11300, 32}, {0x11400, 48}, {0x11600, 48}, {0x11800, 48}, {0x12400, 48}, {0x12600, 48},
    {0x12800, 48}, {0x12a00, 48}, {0x12c00, 48}, {0x10000, 24}, {0x13000, 48}, {0x13200, 24}, {0x13300, 24},
    {0x13400, 48}, {0x13600, 32}, {0x13800, 48}, {0x13a00, 48}, {0x13c00, 48}, {0x13e00, 48}, {0x14000, 48},
    {0x14200, 48}, {0x14400, 48}, {0x14600, 48}, {0x14800, 64}, {0x14a00, 64}};

}  // namespace stormsim::i40iw
