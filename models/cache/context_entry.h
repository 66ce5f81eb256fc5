#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "models/context/contexts.h"

namespace stormsim {

/// One context in the cache's data memory.
struct ContextEntry {
    ObjectId object{};
    std::vector<u64> words;
    u32 number = 0;
    u32 users = 0;  ///< Granted locks
    bool loaded = false;
    bool granted = false;  ///< At least once since the load
    u8 warm_storms = 0;    ///< A bit for each storm that has refilled its scratch since the load

    u8* bytes() { return reinterpret_cast<u8*>(words.data()); }

    [[nodiscard]] bool holds(const ObjectId& other) const {
        return loaded && object.index == other.index && object.type == other.type &&
               object.function == other.function;
    }

    void clear_for(const ObjectId& next) {
        object = next;
        words.assign(kContextShapes[raw(object.type)].bytes / sizeof(u64), 0);
        loaded = granted = false;
        warm_storms = 0;
    }

    /// Copies what host memory keeps of each section, end to end.
    void save(std::span<u8> image) {
        for (const SectionPlace& section : kContextShapes[raw(object.type)].sections) {
            std::memcpy(image.data(), bytes() + section.offset, section.saved_bytes);
            image = image.subspan(section.saved_bytes);
        }
    }

    void restore(std::span<const u8> image) {
        for (const SectionPlace& section : kContextShapes[raw(object.type)].sections) {
            std::memcpy(bytes() + section.offset, image.data(), section.saved_bytes);
            image = image.subspan(section.saved_bytes);
        }
    }
};

}  // namespace stormsim
