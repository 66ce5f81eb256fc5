#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rtl_bridge/tally.h"
#include "testbenches/profile/stages.h"
#include "testbenches/report/json_text.h"
#include "testbenches/system/run_result.h"
#include "tlm/storm/cost_table.h"

namespace stormsim {

struct RtlBlock {
    std::string name;
    RtlCounts counts;
    bool named = false;  ///< Asked for by name, not under `all`
    std::string sha256;  ///< Of its sources
};

/// Without a window, waves hold this many clock cycles of each instance from the start of a run.
inline constexpr Cycles kMostWaveCycles{1'000'000};

/// Ready to be shown.
struct RunCoverage {
    std::string totals_json;
    std::string summary;
    std::string packed_points;  ///< Only for a regression
};

/// All that is told of one run. Nothing in it depends on the machine or on where files lie.
struct Report {
    RunResult run;
    Breakdown breakdown;                              ///< Told only if the run has a latency
    std::map<std::string, std::string> input_hashes;  ///< By the file's role
    ImageHash image{};
    ImageHash cost_table_image{};
    bool lock_step = false;
    std::vector<RtlBlock> rtl;
    std::optional<Mismatch> first_mismatch;
    std::string reproducer_command;  ///< It names files, so only the terminal gets it
    bool waves_cut_short = false;
    std::optional<RunCoverage> coverage;
    Verdict verdict = Verdict::Error;
};

/// Sets the verdict, and adds the failures and warnings that concern the RTL and the cost table.
void conclude(Report& report);

std::string result_json(const Report& report);
/// The part of that on the RTL, the microcode and the inputs.
void add_storms(Json& json, const Report& report);

/// For the terminal.
std::string summary(const Report& report, const SystemConfig& config);
/// The end of that: the RTL, warnings, failures and the status.
std::string verdict_summary(const Report& report);

}  // namespace stormsim
