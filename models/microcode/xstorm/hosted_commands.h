#pragma once

// Commands for QPs whose host opens their connections. A personality translates its own formats to these.
// They answer as those of commands.h do. SuspendStream, ResumeStream, UploadStream, TstormFlush and
// EchoEvent have nothing to check, and go by `pass_on`.

#include "models/microcode/xstorm/commands.h"

namespace stormsim::microcode::commands {

CommandResult create_hosted_qp(const Target& target, const HostedQpSettings& settings, Step& step);
CommandResult offload(const Target& target, const OffloadSettings& settings, Step& step);
CommandResult terminate(const Target& target, const TerminateSettings& settings, Step& step);

}  // namespace stormsim::microcode::commands
