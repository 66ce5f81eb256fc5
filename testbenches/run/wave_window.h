#pragma once

#include "models/io/file.h"
#include "rtl_bridge/mismatch.h"
#include "testbenches/jobs/forked_job.h"
#include "testbenches/run/request.h"

namespace stormsim {

/// Runs a request from its start.
using RunAgain = std::function<void(const RunRequest&)>;

/// Records the cycles before a mismatch. Nobody knows where that is until it comes, so a second process
/// waits from before the simulation, and runs it again if there is one.
class WaveWindow {
  public:
    WaveWindow(const RunRequest& request, const RunAgain& run_again);

    /// Throws std::runtime_error if the second run does not fail at the same place.
    void record(const RtlPlace& mismatch, const std::filesystem::path& file);

  private:
    std::optional<File> order_;
    std::optional<ForkedJob> job_;
};

}  // namespace stormsim
