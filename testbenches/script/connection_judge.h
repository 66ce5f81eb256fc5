#pragma once

#include "testbenches/script/memory_model.h"
#include "testbenches/script/obstacles.h"
#include "testbenches/script/work_queue.h"

namespace stormsim::script {

/// What one QP did from one barrier to the next.
struct EndHistory {
    std::vector<Ended> requests;
    std::vector<Ended> receives;
    const std::deque<u32>* waiting_receives = nullptr;
    std::vector<AsyncEvent> events;
    u32 stopped_at = kNever;  ///< The step that moved it to error; 0 if that was before the last barrier
};

struct Circumstances {
    const Script& script;
    const std::vector<u32>& deregistered;
    u32 first_step = 0;  ///< After the last barrier
    bool endless_rnr_retries = true;
    bool frames_disturbed = false;
};

/// Decides whether some legal execution explains what both ends of a connection did. If so, it adds the
/// messages that were or may have been placed to `transfers`. Returns which ends are now in error.
std::array<bool, kEnds> judge_connection(const Circumstances& circumstances, u32 qp,
                                         const std::array<EndHistory, kEnds>& ends,
                                         std::vector<Transfer>& transfers, Findings& findings);

}  // namespace stormsim::script
