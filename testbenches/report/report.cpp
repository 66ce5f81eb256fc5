#include "testbenches/report/report.h"

#include <fmt/core.h>

#include <algorithm>

namespace stormsim {
namespace {

constexpr double kMostUncalibrated = 0.01;

void check_rtl(Report& report) {
    std::vector<std::string>& failures = report.run.failures;
    if (const auto& mismatch = report.first_mismatch) {
        failures.push_back(fmt::format(
            "the RTL of {} {}{}, at {}", mismatch->block,
            mismatch->difference.is_hang                                  ? "hangs"
            : report.lock_step && mismatch->difference.field != "outcome" ? "differs from the model"
                                                                          : "failed",
            mismatch->activation ? " in handler " + mismatch->activation->handler : "",
            mismatch->difference.field));
        return;  // The run ended early, so idle blocks mean nothing
    }
    const char* nothing = report.lock_step ? "compared nothing" : "ran nothing";
    std::size_t idle = 0;
    for (const RtlBlock& block : report.rtl) {
        if ((report.lock_step ? block.counts.compared : block.counts.activations) == 0) {
            ++idle;
            (block.named ? failures : report.run.warnings)
                .push_back(fmt::format("{} was not exercised: its RTL {}", block.name, nothing));
        }
    }
    if (idle == report.rtl.size() && (report.lock_step || idle > 0)) {
        failures.push_back(fmt::format("the run {}", nothing));
    }
}

void check_costs(Report& report) {
    const bool table_gives_time =
        report.lock_step || std::ranges::any_of(kStorms, [&](StormId storm) {
            return std::ranges::count(report.rtl, name_of(storm), &RtlBlock::name) == 0;
        });
    if (table_gives_time && report.cost_table_image != report.image) {
        report.run.warnings.push_back(fmt::format(
            "the cost table was measured on microcode image {}, not on this one, {}; run `stormsim calibrate "
            "-o DIR` and set storm.cost_table",
            to_string(report.cost_table_image), to_string(report.image)));
    }
    u64 activations = 0;
    u64 uncalibrated = 0;
    for (const ChipStatistics& node : report.run.nodes) {
        for (const StormStatistics* storm : {&node.tstorm, &node.ustorm, &node.xstorm, &node.cstorm}) {
            activations += storm->activations;
            uncalibrated += storm->uncalibrated;
        }
    }
    if (const double share = share_of(uncalibrated, activations).value();
        report.run.rates && share > kMostUncalibrated) {
        report.run.warnings.push_back(fmt::format(
            "{:.1f}% of activations took a path that the cost table lacks, so their time is an estimate; "
            "`run --rtl storms` measures it",
            100 * share));
    }
}

}  // namespace

const char* name_of(Verdict verdict) {
    constexpr const char* kNames[] = {"pass", "fail", "", "hang", "error"};
    return kNames[raw(verdict)];
}

const char* program_version() { return STORMSIM_VERSION; }

void conclude(Report& report) {
    check_rtl(report);
    check_costs(report);
    if (report.waves_cut_short) {
        report.run.warnings.push_back(
            fmt::format("the waves hold only the first {} clock cycles, and any activation that failed; "
                        "--waves-window records those before a mismatch",
                        kMostWaveCycles.count()));
    }
    if (report.first_mismatch ? report.first_mismatch->difference.is_hang
                              : report.run.status == RunStatus::Hang) {
        report.verdict = Verdict::Hang;
    } else {
        const bool passed = report.run.status == RunStatus::Pass && report.run.failures.empty();
        report.verdict = passed ? Verdict::Pass : Verdict::Fail;
    }
}

}  // namespace stormsim
