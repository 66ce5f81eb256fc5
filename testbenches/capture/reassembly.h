#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "testbenches/capture/connection.h"

namespace stormsim::capture {

/// One direction's bytes, put in order from segments that may overlap and come in any order.
class Reassembly {
  public:
    struct Contradiction {
        u64 frame;
        Offset offset;
        std::vector<u8> bytes;  ///< The frame's, from `offset` on
    };

    void add(Offset offset, std::span<const u8> payload, u64 frame);

    /// Up to the first gap.
    [[nodiscard]] std::span<const u8> bytes() const { return bytes_; }
    [[nodiscard]] Offset size() const { return std::ssize(bytes_); }
    /// The frame that first brought this byte, or else the last one.
    [[nodiscard]] u64 frame_at(Offset offset) const;
    /// The first frame whose bytes differ from an earlier copy.
    [[nodiscard]] const std::optional<Contradiction>& contradiction() const { return contradiction_; }

  private:
    void append(Offset offset, std::span<const u8> payload, u64 frame);

    std::vector<u8> bytes_;
    std::vector<std::pair<Offset, u64>> frames_;  ///< By the end of what each added
    std::multimap<Offset, std::pair<std::vector<u8>, u64>> early_;
    std::optional<Contradiction> contradiction_;
};

}  // namespace stormsim::capture
