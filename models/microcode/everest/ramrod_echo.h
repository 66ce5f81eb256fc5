#pragma once

#include "models/context/control_messages.h"
#include "models/hsi/everest/codes.h"

namespace stormsim::microcode::everest_rings {

/// The storms hand a command's Echo back untouched, so it can carry all that the completion needs.
struct RamrodEcho {
    u8 echo;
    everest::SourceType source;
    everest::Code success;
    everest::Code failure;
};

constexpr Echo pack(RamrodEcho echo) { return __builtin_bit_cast(Echo, echo); }
constexpr RamrodEcho unpack(Echo echo) { return __builtin_bit_cast(RamrodEcho, echo); }

}  // namespace stormsim::microcode::everest_rings
