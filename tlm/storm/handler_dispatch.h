#pragma once

#include "models/microcode/dispatch.h"

namespace stormsim {

/// The host build of the microcode that `run_handler` calls. Coverage puts one here that notes its paths.
inline auto* handler_dispatch = &microcode::dispatch;

}  // namespace stormsim
