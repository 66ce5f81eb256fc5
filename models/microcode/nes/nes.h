#pragma once

#include "models/microcode/qed/qed.h"

namespace stormsim::microcode::personality {

struct Nes : Qed {
    static constexpr QpPolicy kPolicy{.completes_each = true};
};

}  // namespace stormsim::microcode::personality
