#pragma once

#include "models/microcode/handler.h"

namespace stormsim::microcode::i40iw_control {

inline constexpr Handler kXstormHandlers[] = {{}};
inline constexpr Handler kUstormHandlers[] = {{}};
inline constexpr Handler kCstormHandlers[] = {{}};

}  // namespace stormsim::microcode::i40iw_control
