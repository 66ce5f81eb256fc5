#pragma once

// The host's commands, whatever ring they came from. Each checks its settings and sends the command to the
// storm that owns the object. Any result but Success means that nothing was sent.

#include "models/microcode/step.h"

namespace stormsim::microcode::commands {

struct Target {
    u32 index;
    Echo echo;
};

CommandResult init_function(const Target& target, const FunctionSettings& settings, Step& step);
CommandResult register_region(const Target& target, const RegionSettings& settings, Step& step);
CommandResult deregister_region(const Target& target, Step& step);
CommandResult create_cq(const Target& target, const CqSettings& settings, Step& step);
CommandResult destroy_cq(const Target& target, Step& step);
CommandResult create_qp(const Target& target, const QpSettings& settings, Step& step);
CommandResult connect_qp(const Target& target, const ConnectionSettings& settings, Step& step);
CommandResult stop_qp(const Target& target, StopCause cause, Step& step);

}  // namespace stormsim::microcode::commands
