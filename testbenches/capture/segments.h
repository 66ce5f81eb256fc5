#pragma once

#include "testbenches/capture/connection.h"
#include "testbenches/capture/findings.h"

namespace stormsim::capture {

/// Reports the segments' checksums, gives them their places in the streams, and drops those behind a reset.
void prepare_segments(Connection& connection, Findings& findings);

}  // namespace stormsim::capture
