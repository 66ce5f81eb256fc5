#pragma once

#include <array>
#include <optional>
#include <tlm>

#include "models/base/units.h"

namespace stormsim {

/// The regions to which a target has granted direct access (DMI).
class DirectMemory {
  public:
    /// Carries out the transfer and returns its latency, unless no grant covers it.
    std::optional<Duration> access(tlm::tlm_generic_payload& payload);
    /// `address` is the one that was asked for.
    void remember(u64 address, const tlm::tlm_dmi& grant) { latest_ = by_page_[slot_of(address)] = grant; }
    void forget(u64 first, u64 last);

  private:
    static constexpr u64 kSlots = 256;
    static constexpr u64 kPageBytes = 4096;

    static std::size_t slot_of(u64 address) { return (address / kPageBytes * 0x9e3779b97f4a7c15U) >> 56U; }
    static_assert(kSlots == 1U << (64 - 56U));

    tlm::tlm_dmi latest_;  ///< Which may be all of memory
    std::array<tlm::tlm_dmi, kSlots> by_page_;
};

}  // namespace stormsim
