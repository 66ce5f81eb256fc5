#pragma once

#include <stop_token>

#include "testbenches/report/output_folder.h"
#include "testbenches/report/report.h"
#include "testbenches/run/request.h"
#include "testbenches/trace/record.h"

namespace stormsim {

class Scenario;

/// The storms' cores that a command asked for: the model, RTL in its place, or both in lock-step.
class Storms {
  public:
    /// Reads the cost table and the microcode, which it adds to `inputs` and to the report. Throws
    /// InputError.
    Storms(const RunRequest& request, const Scenario& scenario, std::vector<InputFile>& inputs,
           Report& report);

    /// Makes the RTL. `folder` takes the waves and a copy of the cost table, and may be null without waves.
    void start(OutputFolder* folder);

    [[nodiscard]] StormCoreFactory factory();
    /// Is asked to stop at the first mismatch.
    [[nodiscard]] std::stop_token stop_token() const { return stop_.get_token(); }
    [[nodiscard]] const std::shared_ptr<const CostTable>& costs() const { return costs_; }

    /// What a trace of these storms in that scenario starts with.
    [[nodiscard]] TraceHeader trace_header(const Scenario& scenario) const;

    /// Completes the waves, and tells the report what the RTL did.
    void finish();

  private:
    const RunRequest& request_;
    Report& report_;
    Channels trace_channels_;
    std::shared_ptr<const CostTable> costs_ = CostTable::built_in();
    std::string cost_file_;
    std::stop_source stop_;
    std::optional<Bridge> bridge_;
};

}  // namespace stormsim
