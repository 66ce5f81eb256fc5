#pragma once

#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

/// By its name or its first bytes.
bool is_capture_file(const std::string& path);

/// `replay` and `cosim` of a pcap or pcapng file, which the request has in place of a scenario. Throws
/// InputError. SystemC allows one call per process.
Outcome replay_capture(const RunRequest& request, bool allow_truncated);

}  // namespace stormsim
