#pragma once

#include "models/base/integers.h"

namespace stormsim {

/// Asks Linux for huge pages under the heap that so many nodes are about to take. Their state is touched in
/// turn, and is more than the TLB covers otherwise. It does nothing for a few nodes, and changes no result.
void prefer_huge_pages(u32 nodes, u32 qps);

}  // namespace stormsim
