#pragma once

#include <span>
#include <variant>

#include "models/cache/hmc_interface.h"
#include "models/cache/private_memory.h"

namespace stormsim {

using HmcReply = std::variant<std::monostate, HmcLocation, HmcAnswer>;

/// Carries out one command, whole. `data` is what a Write or a Fill brings, or room for what a Read finds.
HmcReply execute(PrivateMemory& memory, const HmcCommand& command, std::span<u8> data);

}  // namespace stormsim
