#pragma once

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
        if (space >= spaces_.size()) {
            spaces_.resize(space + 1);
        }
        Space& chunks = spaces_[space];
        const std::size_t chunk = id.index / kChunkEntries;
        if (chunk >= chunks.size()) {
            chunks.resize(chunk + 1);
        }
        if (!chunks[chunk]) {
            chunks[chunk] = std::make_unique<Chunk>();
        }
        return (*chunks[chunk])[id.index % kChunkEntries];
    }

  private:
    static constexpr std::size_t kChunkEntries = 64;
    using Chunk = std::array<Entry, kChunkEntries>;
    using Space = std::vector<std::unique_ptr<Chunk>>;

    std::vector<Space> spaces_;
};

}  // namespace stormsim
