#pragma once

#include "models/microcode/i40iw/queues/queues.h"

namespace stormsim::microcode::personality {

struct I40iw : I40iwQueues {};

}  // namespace stormsim::microcode::personality
