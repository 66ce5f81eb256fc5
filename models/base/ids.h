#pragma once

#include "models/base/integers.h"

namespace stormsim {

enum class NodeId : u32 {};
enum class FunctionId : u8 {};  ///< A PCI function
enum class QpNumber : u32 {};
enum class CqNumber : u32 {};
enum class SrqNumber : u32 { None = 0 };
enum class PdNumber : u16 {};
enum class Ipv4Address : u32 {};  ///< 192.0.2.1 is 0xc0000201
enum class MacAddress : u64 {};   ///< 02:00:00:00:00:01 is 0x020000000001

/// A memory key: the index of a key context above an 8-bit tag.
enum class Key : u32 {};
constexpr u32 index_of(Key key) { return raw(key) >> 8U; }
constexpr Key make_key(u32 index, u8 tag) { return Key{(index << 8U) | tag}; }

/// An address on the PCIe bus.
enum class HostAddress : u64 {};
constexpr HostAddress operator+(HostAddress base, u64 offset) { return HostAddress{raw(base) + offset}; }

/// An address in an application's address space, which a key translates.
enum class VirtualAddress : u64 {};
constexpr VirtualAddress operator+(VirtualAddress base, u64 offset) {
    return VirtualAddress{raw(base) + offset};
}

/// A packet sequence number, which wraps at 24 bits.
enum class Psn : u32 {};
inline constexpr u32 kPsnMask = 0xffffff;
constexpr Psn operator+(Psn psn, u32 packets) { return Psn{(raw(psn) + packets) & kPsnMask}; }
constexpr Psn previous(Psn psn) { return psn + kPsnMask; }
/// How many packets it takes to count from `from` up to `to`.
constexpr u32 distance(Psn from, Psn to) { return (raw(to) - raw(from)) & kPsnMask; }
/// Whether `psn` lies in the half of the number space that ends just before `reference`.
constexpr bool precedes(Psn psn, Psn reference) { return distance(reference, psn) > kPsnMask / 2; }

enum class StormId : u8 { T, U, X, C };
inline constexpr u32 kStormCount = 4;
inline constexpr StormId kStorms[kStormCount] = {StormId::T, StormId::U, StormId::X, StormId::C};

constexpr const char* name_of(StormId storm) {
    constexpr const char* kNames[kStormCount] = {"tstorm", "ustorm", "xstorm", "cstorm"};
    return kNames[raw(storm)];
}

}  // namespace stormsim
