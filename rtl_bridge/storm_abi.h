#pragma once

// What the microcode image, the RTL and the bridge agree on. layout_generator.cpp passes it on to the
// SystemVerilog and the linker.

#include "models/base/integers.h"

namespace stormsim::storm_abi {

/// Each memory starts a region of its own, so one instruction makes its address.
inline constexpr u32 kRegionBytes = 0x1000'0000;

inline constexpr u32 kImageBase = 1 * kRegionBytes;  ///< The core starts here
inline constexpr u32 kMessageBase = 2 * kRegionBytes;
inline constexpr u32 kSectionBase = 3 * kRegionBytes;
inline constexpr u32 kOutboxBase = 4 * kRegionBytes;
inline constexpr u32 kStackBase = 5 * kRegionBytes;
/// A read waits for the next activation, and returns its StormId.
inline constexpr u32 kStartRegister = 6 * kRegionBytes;
/// A write of the bytes used in the outbox ends the activation.
inline constexpr u32 kFinishRegister = kStartRegister + 4;

inline constexpr u32 kImageBytes = 1024 * 1024;
inline constexpr u32 kStackBytes = 4096;

enum class Fault : u8 { None, IllegalInstruction, Fetch, Misaligned, Access, Outbox };
inline constexpr const char* kFaultNames[] = {"None",  "IllegalInstruction", "Fetch", "Misaligned", "Access",
                                              "Outbox"};

}  // namespace stormsim::storm_abi
