#pragma once

#include "testbenches/capture/capture_file.h"
#include "testbenches/capture/connection.h"
#include "testbenches/capture/findings.h"

namespace stormsim::capture {

/// Reads the file to its end, and gives its iWARP connections in the order of their starts. Throws InputError
/// if it has none.
std::vector<Connection> find_connections(CaptureFile& file, Findings& findings);

}  // namespace stormsim::capture
