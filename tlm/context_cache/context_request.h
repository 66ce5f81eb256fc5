#pragma once

#include "models/cache/context_entry.h"

namespace stormsim {

/// Locks an object's context on chip, or unlocks it. An unlock completes at once, and so does a hit unless
/// the cache is RTL in the loop.
struct ContextRequest {
    ObjectId object{};
    bool unlock = false;
    void* owner = nullptr;
    u8* context = nullptr;  ///< All sections, while it is locked

    ContextEntry* entry = nullptr;  ///< Null for a function, which is not cached
    bool lookup_timed = false;      ///< The hit latency has passed before the grant, in RTL

    // The cache's own.
    u8 client = 0;
    ContextRequest* next = nullptr;
};

}  // namespace stormsim
