#pragma once

// The host's commands for keys and SRQs, on the terms of commands.h. `deregister_region` frees any key.

#include "models/microcode/xstorm/commands.h"

namespace stormsim::microcode::commands {

CommandResult create_key(const Target& target, const KeySettings& settings, Step& step);
CommandResult create_srq(const Target& target, const SrqSettings& settings, Step& step);
CommandResult modify_srq(const Target& target, const SrqLimit& settings, Step& step);
CommandResult destroy_srq(const Target& target, Step& step);

}  // namespace stormsim::microcode::commands
