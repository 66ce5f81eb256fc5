#pragma once

#include <memory>
#include <vector>

#include "tlm/storm/cost_table.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

/// Runs the host build of the microcode, and returns the key of its cost.
CostKey run_handler(StormId storm, const Activation& activation);

/// Runs the host build of the microcode, and charges the cycles that the table gives.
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

    ActivationCost remember(const CostKey& key, Slot& slot);

    StormId storm_;
    std::shared_ptr<const CostTable> costs_;
    /// An open-addressed hash table of the answers so far: the table's own search is too slow to repeat.
    std::vector<Slot> slots_;
    u32 slots_used_ = 0;
};

StormCoreFactory model_cores(std::shared_ptr<const CostTable> costs);

}  // namespace stormsim
