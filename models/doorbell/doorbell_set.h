#pragma once

#include "models/base/integers.h"

namespace stormsim {

/// What RTL decodes. Each includes those before it.
enum class DoorbellSet : u8 {
    Roce,    ///< qed's for RoCE
    All,     ///< All of qed's and Everest's
    Hosted,  ///< i40iw's and nes's too
};
inline constexpr const char* kDoorbellSetNames[] = {"roce", "all", "hosted"};

}  // namespace stormsim
