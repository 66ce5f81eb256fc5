#pragma once

// The TCP vocabulary that microcode, the fixed-function blocks and the host share.

#include "models/base/ids.h"
#include "models/base/reflect.h"

namespace stormsim {

/// A TCP sequence number, which wraps at 32 bits.
enum class TcpSequence : u32 {};
constexpr TcpSequence operator+(TcpSequence from, u32 bytes) { return TcpSequence{raw(from) + bytes}; }
constexpr TcpSequence operator-(TcpSequence from, u32 bytes) { return TcpSequence{raw(from) - bytes}; }
constexpr u32 distance(TcpSequence from, TcpSequence to) { return raw(to) - raw(from); }
constexpr bool precedes(TcpSequence left, TcpSequence right) {
    return static_cast<i32>(raw(left) - raw(right)) < 0;
}
constexpr TcpSequence earlier(TcpSequence left, TcpSequence right) {
    return precedes(left, right) ? left : right;
}
constexpr TcpSequence later(TcpSequence left, TcpSequence right) {
    return precedes(left, right) ? right : left;
}

/// `end` is the first number that it does not hold.
struct SequenceRange {
    STORMSIM_RECORD(SequenceRange);
    STORMSIM_FIELD(TcpSequence, start);
    STORMSIM_FIELD(TcpSequence, end);
};

enum class TcpFlags : u8 { None = 0, Fin = 1, Syn = 2, Rst = 4, Psh = 8, Ack = 16 };
constexpr TcpFlags operator|(TcpFlags left, TcpFlags right) { return TcpFlags(raw(left) | raw(right)); }
constexpr bool has_any(TcpFlags flags, TcpFlags wanted) { return (raw(flags) & raw(wanted)) != 0; }

/// An IPv6 address, or an IPv4 one in its mapped form. `high` holds the bytes that travel first.
struct IpAddress {
    STORMSIM_RECORD(IpAddress);
    STORMSIM_FIELD(u64, high);
    STORMSIM_FIELD(u64, low);

    constexpr bool operator==(const IpAddress&) const = default;
};

constexpr IpAddress mapped(Ipv4Address address) { return {0, 0xffff'0000'0000U | raw(address)}; }
constexpr bool is_ipv4(const IpAddress& address) { return address.high == 0 && address.low >> 32U == 0xffff; }

/// A connection as one of its ends sees it.
struct TcpPath {
    STORMSIM_RECORD(TcpPath);
    STORMSIM_FIELD(IpAddress, local);
    STORMSIM_FIELD(IpAddress, remote);
    STORMSIM_FIELD(MacAddress, remote_mac);
    STORMSIM_FIELD(u16, local_port);
    STORMSIM_FIELD(u16, remote_port);
    STORMSIM_FIELD(u16, vlan);  ///< Priority and id, as in the tag
    STORMSIM_FIELD(bool, tagged);
    STORMSIM_FIELD(u8, reserved);
};

/// What every segment of a connection carries.
struct TcpHeaders {
    STORMSIM_RECORD(TcpHeaders);
    STORMSIM_FIELD(TcpSequence, sequence);
    STORMSIM_FIELD(TcpSequence, acknowledgement);
    STORMSIM_FIELD(u32, timestamp);  ///< The packet builder fills in that of a segment to be sent
    STORMSIM_FIELD(u32, echo);
    STORMSIM_FIELD(u16, window);
    STORMSIM_FIELD(TcpFlags, flags);
    STORMSIM_FIELD(bool, has_timestamps);
};

inline constexpr u32 kMostSackBlocks = 4;

/// The options of a SYN, and the blocks of a selective acknowledgement.
struct TcpOptions {
    STORMSIM_RECORD(TcpOptions);
    STORMSIM_ARRAY(SequenceRange, sacks, kMostSackBlocks);
    STORMSIM_FIELD(u16, mss);  ///< Zero if absent
    STORMSIM_FIELD(u8, window_scale);
    STORMSIM_FIELD(bool, has_window_scale);
    STORMSIM_FIELD(bool, sack_permitted);
    STORMSIM_FIELD(u8, sack_count);
    STORMSIM_FIELD(bool, looped_back);  ///< Of a segment that arrives: the host sent it, to hand FPDUs back
    /// Only where the host repairs FPDUs: the size of the frame's headers, which is even, plus one for a tag.
    STORMSIM_FIELD(u8, headers_and_tag);
};

inline constexpr u32 kTimestampOptionBytes = 12;
inline constexpr u8 kLargestWindowScale = 14;
inline constexpr u32 kLargestWindow = 0xffffU << kLargestWindowScale;

/// The smallest scale that can express `window`.
constexpr u8 window_scale_for(u32 window) {
    u8 scale = 0;
    while (scale < kLargestWindowScale && (window >> scale) > 0xffff) {
        ++scale;
    }
    return scale;
}

/// The chip's clock for timers and round trips. It wraps, so only differences mean anything.
enum class Microseconds : u32 {};
constexpr u32 distance(Microseconds from, Microseconds to) { return raw(to) - raw(from); }

}  // namespace stormsim
