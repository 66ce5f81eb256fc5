#pragma once

// A QP's side of binding a window, registering a region and invalidating either. It serves both protocols.

#include "models/microcode/step.h"

namespace stormsim::microcode {

/// Makes the first call. The handler must return, and give each KeyChanged to `continue_key_work`.
inline void start_key_work(KeyWork& work, const KeyOrder& order, KeyCaller caller, Step& step) {
    work = {.order = order, .caller = caller};
    step.send_to(ObjectType::Key, index_of(order.key) % kMostKeys, ChangeKey{order, caller});
}

/// True once the work has finished, with `work.cause`. Otherwise another call has been made.
inline bool continue_key_work(KeyWork& work, const KeyChanged& reply, Step& /*step*/) {
    work.cause = reply.cause;
    return true;
}

}  // namespace stormsim::microcode
