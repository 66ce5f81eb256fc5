#pragma once

#include "models/cache/context_pool.h"

namespace stormsim {

/// Whether `register_cache_policy` made this value.
bool is_own_policy(Replacement policy);

/// Gives such a policy to an empty pool.
void use_own_policy(Replacement policy, ContextPool& pool, u32 slots);

}  // namespace stormsim
