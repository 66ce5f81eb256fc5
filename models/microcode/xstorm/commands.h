#pragma once

// The host's commands, whatever ring they came from. Each checks its settings and sends the command to the
// storm that owns the object. Any result but Success means that nothing was sent.

#include "models/microcode/step.h"

namespace stormsim::microcode::commands {

struct Target {
    u32 index;
    Echo echo;
};

/// Zero if it has none.
u32 settings_bytes(HostCommand command);
CommandResult start(HostCommand command, const Target& target, const u64* settings, Step& step);

constexpr bool is_power_of_two(u32 value) { return value != 0 && (value & (value - 1)) == 0; }
constexpr bool is_window(u32 bytes) { return bytes > 0 && bytes <= kLargestWindow; }
constexpr bool is_reassembly_ring(u32 bytes) {
    return is_power_of_two(bytes) && bytes >= kSmallestReassemblyRing;
}
bool is_valid(const QpSettings& settings);
bool is_valid(const TcpPath& path, const TcpSettings& tcp);
bool is_valid(const RdmaSettings& settings);

template <class Command>
CommandResult pass_on(bool valid, ObjectType type, u32 index, const Command& command, Step& step) {
    if (!valid || index >= most_objects(type)) {
        return CommandResult::BadParameter;
    }
    step.send_to(type, index, command);
    return CommandResult::Success;
}

}  // namespace stormsim::microcode::commands
