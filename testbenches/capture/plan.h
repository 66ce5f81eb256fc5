#pragma once

// What an end's software must have provided for its peer's FPDUs to fare as they did. Applications reuse
// buffers and STags without a sign on the wire, so the peer's stream is cut into phases, within each of which
// one set of regions and contents will do.

#include "testbenches/capture/ending.h"

namespace stormsim::capture {

/// Tagged offsets, without `end`.
struct Extent {
    u64 start = 0;
    u64 end = 0;

    [[nodiscard]] u64 bytes() const { return end - start; }
    [[nodiscard]] bool contains(const Extent& inner) const {
        return start <= inner.start && inner.end <= end;
    }
    [[nodiscard]] bool overlaps(const Extent& next) const { return start < next.end && next.start < end; }
    [[nodiscard]] Extent joined(const Extent& next) const {
        return {std::min(start, next.start), std::max(end, next.end)};
    }
    bool operator==(const Extent&) const = default;
};

struct Region {
    Key key{};
    Extent extent;
    Access access = Access::None;
    bool in_foreign_pd = false;
};

/// Bytes at a tagged offset, or at an offset in the buffer that all receives share.
struct Piece {
    std::optional<Key> key;
    u64 offset = 0;
    std::span<const u8> bytes;
    u64 frame = 0;
};

struct Receive {
    u64 offset = 0;
    u32 bytes = 0;
    std::optional<Key> invalidates;
    u64 frame = 0;
};

struct Phase {
    Offset start = 0;
    bool is_final = false;  ///< It ends the connection, so all that this end sent comes before it
    std::vector<Region> regions;
    std::vector<Receive> receives;
    std::vector<Piece> read_sources;
    std::vector<Piece> placements;  ///< In the stream's order
};

struct Plan {
    static constexpr u32 kMostMessagesInPhase = 256;

    std::vector<Phase> phases;
    Offset end = 0;  ///< Of what the model is given
    std::optional<Ending> ending;
    u64 receive_bytes = 0;

    // What must come of the FPDUs before the first one that is refused.
    u64 placements = 0;
    u64 receives = 0;
    u64 responses = 0;
};

Plan make_plan(const Recording& recording, u32 end, Findings& findings);

}  // namespace stormsim::capture
