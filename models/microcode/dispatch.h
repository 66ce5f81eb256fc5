#pragma once

#include "models/context/message.h"

namespace stormsim::microcode {

/// The way that an activation went through its handler, which decides its cost. Only the host build
/// records it, so it adds nothing to the cycles measured on the RTL.
struct PathTaken {
    u32 branches = 0;  ///< A bit for each Branch taken
    u32 loops = 0;     ///< Passes through loops that do much, such as packets built
    u32 words = 0;     ///< Eight-byte words copied in loops of varying length
};

/// Runs the handler that `storm` has for `input`, on that storm's section of the object's context. Writes
/// its messages to `outbox`, laid out as in Outbox::bytes, and returns how many bytes they take. `path` is
/// null on the RTL. All three buffers are aligned to eight bytes.
u32 dispatch(StormId storm, const Message& input, void* section, u8* outbox, PathTaken* path);

}  // namespace stormsim::microcode
