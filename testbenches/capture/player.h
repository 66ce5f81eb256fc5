#pragma once

#include <span>

#include "testbenches/capture/recording.h"
#include "testbenches/system/simulation.h"

namespace stormsim::capture {

/// Builds the system, and has it stand in for both ends of each connection in turn. It adds to each one's
/// `payload_bytes` what lands in host memory. SystemC allows one call per process.
RunResult play(std::span<const Recording> recordings, const SystemConfig& config, RunOptions options,
               Findings& findings, std::span<u64> payload_bytes);

}  // namespace stormsim::capture
