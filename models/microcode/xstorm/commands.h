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

}  // namespace stormsim::microcode::commands
