#pragma once

#include "models/microcode/handler.h"

namespace stormsim::microcode::datagram {

inline constexpr Handler kUstormHandlers[] = {{}};
inline constexpr Handler kXstormHandlers[] = {{}};
inline constexpr Handler kCstormHandlers[] = {{}};

}  // namespace stormsim::microcode::datagram
