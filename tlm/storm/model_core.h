#pragma once

#include <array>
#include <memory>

#include "tlm/storm/cost_table.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

/// Runs the host build of the microcode, and returns the key of its cost.
CostKey run_handler(StormId storm, const Activation& activation);

/// Runs the host build of the microcode, and charges the cycles that the table gives. Copies share the
/// costs that they have looked up, so that many nodes do not crowd the processor's cache.
class ModelCore final : public StormCore {
  public:
    ModelCore(StormId storm, std::shared_ptr<const CostTable> costs);

    ActivationCost run(const Activation& activation) override;
    ActivationCost cost(const CostKey& key);

  private:
    struct Slot {
        CostKey key;
        u32 cycles = 0;  ///< Zero in a free slot
        bool calibrated = false;
    };

    static constexpr u32 kSlotBits = 12;
    static constexpr u32 kSlots = 1U << kSlotBits;

    /// An open-addressed hash table of the answers so far: the table's own search is too slow to repeat.
    struct Known {
        std::array<Slot, kSlots> slots{};
        u32 used = 0;
    };

    static u32 first_slot(const CostKey& key);
    ActivationCost remember(const CostKey& key, Slot& slot);

    StormId storm_;
    std::shared_ptr<const CostTable> costs_;
    std::shared_ptr<Known> known_;
};

StormCoreFactory model_cores(const std::shared_ptr<const CostTable>& costs);

}  // namespace stormsim
