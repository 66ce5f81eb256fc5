#pragma once

#include "models/cache/context_pool.h"

namespace stormsim {

/// Locks an object's context on chip, or unlocks it. A hit and an unlock complete at once.
struct ContextRequest {
    ObjectId object{};
    bool unlock = false;
    void* owner = nullptr;
    u8* context = nullptr;  ///< All sections, while it is locked

    ContextPool::Entry* entry = nullptr;  ///< Null for a function, which is not cached

    // The cache's own.
    u8 client = 0;
    ContextRequest* next = nullptr;
};

}  // namespace stormsim
