#pragma once

#include <optional>

#include "testbenches/script/script.h"

namespace stormsim::script {

/// The index of a step that never comes.
inline constexpr u32 kNever = ~u32{0};

/// What protection and length rules hold against one request.
struct Obstacles {
    Statuses errors;       ///< What it may fail with, for these reasons
    bool doomed = false;   ///< It cannot succeed
    bool blocks = false;   ///< The responder cannot finish it, and so starts nothing later
    i64 intact_bytes = 0;  ///< From its start: those that can be fetched and placed
};

/// `receive` is the step that a Send meets, if any. `deregistered` has the step that ended each region,
/// among those up to the next barrier.
Obstacles obstacles_of(const Script& script, u32 request, std::optional<u32> receive,
                       const std::vector<u32>& deregistered);

}  // namespace stormsim::script
