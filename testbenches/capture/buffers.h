#pragma once

#include <deque>

#include "testbenches/capture/plan.h"
#include "testbenches/host/address_space.h"
#include "testbenches/host/verbs.h"

namespace stormsim::capture {

/// A stand-in's memory for one connection. It checks each FPDU's payload at the instant when the last of it
/// has landed, so the same bytes may be written again at once.
class Buffers {
  public:
    /// Regions are in the first of `pds`, unless they are to be foreign.
    Buffers(Verbs& verbs, AddressSpace& memory, std::array<PdNumber, 2> pds, const Recording& recording,
            u32 end, const Plan& plan);
    ~Buffers();
    Buffers(const Buffers&) = delete;
    Buffers& operator=(const Buffers&) = delete;

    /// Replaces the regions and their contents. The chip must be done with the old ones.
    void enter(const Phase& phase);
    /// Deregisters all.
    void release();

    /// Holds the payload of the recorded end's request.
    [[nodiscard]] Sge source_of(std::size_t request) const { return sources_[request]; }
    [[nodiscard]] Sge buffer_of(const Receive& receive) const {
        return {local_ + receive.offset, receive.bytes, local_key_};
    }

    /// Those that have landed with the right bytes.
    [[nodiscard]] u64 placements() const { return placements_; }
    [[nodiscard]] u64 placed_bytes() const { return placed_bytes_; }
    /// Of the first payload that has not; zero if there is none.
    [[nodiscard]] u64 awaited_frame() const { return awaited_.empty() ? 0 : awaited_.front().second->frame; }
    /// Whether the chip wrote wrong bytes, or where none were due.
    [[nodiscard]] bool misplaced() const { return misplaced_; }

  private:
    [[nodiscard]] std::optional<VirtualAddress> address_of(const Piece& piece) const;
    void leave_phase();
    void landed(u64 bytes);
    void spoil_next_target();

    Verbs& verbs_;
    AddressSpace& memory_;
    std::array<PdNumber, 2> pds_;
    u64 local_bytes_ = 0;
    u64 tagged_bytes_ = 0;
    VirtualAddress local_{};  ///< The receives, and then the sources
    VirtualAddress tagged_{};
    Key local_key_{};
    std::vector<Sge> sources_;
    std::map<Key, std::pair<Extent, VirtualAddress>> regions_;
    std::deque<std::pair<VirtualAddress, const Piece*>> awaited_;
    std::vector<u8> scratch_;
    u64 unchecked_bytes_ = 0;
    u64 placements_ = 0;
    u64 placed_bytes_ = 0;
    bool misplaced_ = false;
};

}  // namespace stormsim::capture
