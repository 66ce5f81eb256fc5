#pragma once

#include <map>

#include "testbenches/system/system_config.h"
#include "testbenches/trace/finding.h"
#include "testbenches/trace/timing_errors.h"
#include "tlm/storm/model_core.h"

namespace stormsim {

/// Runs each recorded activation again, by itself, from the message and the context that it started with.
class BlockReplay {
  public:
    /// `make_rtl` serves the storms in `rtl`: in lock-step with the model, or else in its place.
    BlockReplay(const SystemConfig& config, const std::shared_ptr<const CostTable>& costs, Channels rtl,
                bool lock_step, StormCoreFactory make_rtl);

    std::optional<Finding> check(const Record& recorded);

    [[nodiscard]] const TimingErrors& timing() const { return timing_; }

  private:
    Cycles run_rtl(Record& activation);

    const SystemConfig& config_;
    std::vector<ModelCore> models_;
    Channels rtl_;
    bool lock_step_;
    StormCoreFactory make_rtl_;
    std::map<std::pair<NodeId, StormId>, std::unique_ptr<StormCore>> cores_;
    TimingErrors timing_;
};

}  // namespace stormsim
