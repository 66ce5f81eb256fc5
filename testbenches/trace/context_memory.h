#pragma once

#include <unordered_map>

#include "models/context/contexts.h"
#include "testbenches/trace/record.h"

namespace stormsim {

/// Each storm's section of each object, as the latest record left it. A line holds only what differs from
/// this.
class ContextMemory {
  public:
    /// Zeroes at first.
    std::vector<u8>& section(NodeId node, StormId storm, ObjectId object) {
        const u64 key = (u64{raw(node)} << 48U) | (u64{raw(object.function)} << 40U) |
                        (u64{raw(storm)} << 36U) | (u64{raw(object.type)} << 32U) | object.index;
        return sections_.try_emplace(key, kContextShapes[raw(object.type)].sections[raw(storm)].bytes)
            .first->second;
    }

  private:
    std::unordered_map<u64, std::vector<u8>> sections_;
};

}  // namespace stormsim
