#pragma once

// What the preloaded library and `stormsim exec` say to each other, over one sequenced-packet socket for each
// device file that a program opens. Both are of one build, so it has no version.

#include "models/base/integers.h"

namespace stormsim::exec {

inline constexpr const char* kSocketVariable = "STORMSIM_SOCKET";
/// Unless empty, it names a file whose first eight bytes are the simulated time in nanoseconds.
inline constexpr const char* kClockVariable = "STORMSIM_CLOCK";
/// The exit code of a failure that is stormsim's own, and not the program's.
inline constexpr int kOwnFailure = 125;
inline constexpr u32 kLongestMessage = 4096;

/// Device files are numbered by their node, and this is the connection manager's.
inline constexpr u32 kConnectionManager = 0xffff;
inline constexpr u32 kDeviceMajor = 231;

enum class RequestKind : u32 {
    Open,      ///< `place` is the device. It carries the descriptor of the program's memory
    Command,   ///< What the program wrote to the device follows
    Doorbell,  ///< A store of `bytes` at offset `place` of the device's mapping. It has no reply
    Lifeline,  ///< The socket is only there to be closed when stormsim ends
};

struct Request {
    RequestKind kind{};
    u32 bytes = 0;
    u64 place = 0;
    u64 value = 0;
};

/// The bytes for the program's `response` follow. That of Open carries the descriptor to stand for the
/// device.
struct Reply {
    int error = 0;
    u32 descriptor_at = 0;  ///< Where in the response the number of a descriptor that it carries goes
    u64 response = 0;
};

/// What follows the common answer to CREATE_AH.
struct NextHop {
    u64 mac = 0;
    u64 vlan = 0;
};

}  // namespace stormsim::exec
