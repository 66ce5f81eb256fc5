#pragma once

// A second host build of the microcode, which notes the way that it takes at each fork. fork_generator.cpp
// makes it from the same sources, so neither the model's own build nor the RV32 image carries any of this.

#include <span>

#include "models/microcode/dispatch.h"

namespace stormsim::microcode::watched {

/// One way out of an `if`, or one `case`.
struct Way {
    const char* file;
    u32 line;
    u32 column;
    const char* name;  ///< As in `retry: true`, with the function or class that holds it
    const char* text;
};

extern const std::span<const Way> ways;
extern bool ways_taken[];  ///< One for each way

u32 dispatch(StormId storm, const Message& input, void* section, u8* outbox, PathTaken* path);

constexpr void take_way(u32 way) {
    if (!__builtin_is_constant_evaluated()) {
        ways_taken[way] = true;
    }
}

constexpr bool pass_fork(u32 true_way, bool condition) {
    take_way(condition ? true_way : true_way + 1);
    return condition;
}

}  // namespace stormsim::microcode::watched
