#pragma once

// Where a run's coverage comes from. Each part declares all its points, reached or not.

#include <set>

#include "testbenches/coverage/coverage.h"
#include "tlm/soc/chip_statistics.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

struct InstanceCoverage;
struct ProtocolEvent;

/// From now on, this process runs the build of the microcode that notes its paths.
void watch_handler_paths();
void add_handler_paths(Coverage& coverage);

/// Reads the protocol from the messages that enter and leave the storms, be they RTL or the model.
class ProtocolEvents {
  public:
    /// The cores refer to this object.
    [[nodiscard]] StormCoreFactory watching(StormCoreFactory make_core);
    void see(const Message& message);
    /// Also the events that the blocks count themselves.
    void add_to(Coverage& coverage, std::span<const ChipStatistics> nodes) const;

  private:
    std::set<const ProtocolEvent*> seen_;
};

void add_rtl_points(Coverage& coverage, const InstanceCoverage& instance);

}  // namespace stormsim
