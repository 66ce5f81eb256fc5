#pragma once

#include "models/cache/context_pool.h"

namespace stormsim {

/// Locks an object's context on chip, or unlocks it. A hit and an unlock complete at once.
struct ContextRequest {
    ObjectId object{};
    bool unlock = false;
    void* owner = nullptr;
    u8* context = nullptr;  ///< All sections, while it is locked

    // The cache's own.
    u8 client = 0;
    ContextPool::Entry* entry = nullptr;
    ContextRequest* next = nullptr;
};

}  // namespace stormsim
