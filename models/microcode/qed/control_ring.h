#pragma once

#include "models/microcode/step.h"

namespace stormsim::microcode::qed_rings {

/// Reads the command at the function's consumer. The reply goes to `continue_command`.
void fetch_command(const XstormFunction& function, Step& step);

/// True once the command has been started or refused; otherwise another reply will come.
bool continue_command(XstormFunction& function, const HostData& reply, Step& step);

}  // namespace stormsim::microcode::qed_rings
