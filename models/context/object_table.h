#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "models/context/message.h"

namespace stormsim {

/// A block's state for each object. Entries appear when first used and never move.
template <class Entry>
class ObjectTable {
  public:
    Entry& operator[](const ObjectId& id) {
        const std::size_t space = std::size_t{raw(id.function)} * kObjectTypes + raw(id.type);
        const std::size_t chunk = id.index / kChunkEntries;
        if (space >= spaces_.size() || chunk >= spaces_[space].size() || !spaces_[space][chunk])
            [[unlikely]] {
            add_chunk(space, chunk);
        }
        return (*spaces_[space][chunk])[id.index % kChunkEntries];
    }

  private:
    static constexpr std::size_t kChunkEntries = 64;
    using Chunk = std::array<Entry, kChunkEntries>;
    using Space = std::vector<std::unique_ptr<Chunk>>;

    [[gnu::noinline]] void add_chunk(std::size_t space, std::size_t chunk) {
        spaces_.resize(std::max(spaces_.size(), space + 1));
        Space& chunks = spaces_[space];
        chunks.resize(std::max(chunks.size(), chunk + 1));
        chunks[chunk] = std::make_unique<Chunk>();
    }

    std::vector<Space> spaces_;
};

}  // namespace stormsim
