#pragma once

#include "models/microcode/qed/qed.h"

namespace stormsim::microcode::personality {

struct I40iwQueues : Qed {
    static constexpr QpPolicy kPolicy{.completes_each = true,
                                      .host_flushes = true,
                                      .host_terminates = true,
                                      .reports_steps = true,
                                      .polls_rings = true};
};

}  // namespace stormsim::microcode::personality
