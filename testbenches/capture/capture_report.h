#pragma once

#include "testbenches/capture/recording.h"
#include "testbenches/report/report.h"

namespace stormsim::capture {

/// All that is told of one replay.
struct CaptureReport {
    Report report;  ///< The verdict, failures and warnings, and what concerns the RTL
    Findings findings;
    u64 frames = 0;  ///< In the file
    std::vector<Recording> recordings;
    std::vector<u64> payload_bytes;  ///< Of each connection
};

std::string result_json(const CaptureReport& replay);
std::string summary(const CaptureReport& replay);

}  // namespace stormsim::capture
