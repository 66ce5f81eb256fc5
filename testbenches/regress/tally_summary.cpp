#include <fmt/core.h>

#include "testbenches/coverage/coverage_report.h"
#include "testbenches/regress/tally.h"
#include "testbenches/report/format.h"

namespace stormsim {
namespace {

constexpr std::size_t kGroupsShown = 20;
constexpr std::size_t kRunsShown = 3;

Row counts_row(const std::string& name, const RunCounts& counts) {
    Row row;
    for (const u64 count :
         {counts.runs, counts.pass, counts.fail, counts.hang, counts.error, counts.missing}) {
        row.push_back(count == 0 ? "-" : with_commas(count));
    }
    row.push_back(name);
    return row;
}

std::string group_lines(const SuiteTally& tally, const FailureGroup& group) {
    std::string text = fmt::format("\n  {} x {}\n", with_commas(group.runs.size()), group.signature);
    for (std::size_t index = 0; index < lesser(group.runs.size(), kRunsShown); ++index) {
        const u64 run = group.runs[index];
        const CaseRecord& record = tally.failure(run);
        text += fmt::format("    {}: {}\n      {}\n",
                            tally.plan().cases[tally.plan().case_of(run)].name_of_run(run), record.message,
                            record.command);
        if (!record.folder.empty()) {
            text += fmt::format("      files in {}{}{}\n", record.folder, record.remark.empty() ? "" : "; ",
                                record.remark);
        }
    }
    if (group.runs.size() > kRunsShown) {
        text += fmt::format("    and {} more\n", with_commas(group.runs.size() - kRunsShown));
    }
    return text;
}

}  // namespace

std::string summary(const SuiteTally& tally) {
    std::vector<Row> rows = {{"runs", "pass", "fail", "hang", "error", "missing", "case"}};
    for (const PlannedCase& each : tally.plan().cases) {
        if (const RunCounts counts = tally.counts(each); counts.runs > 0) {
            rows.push_back(counts_row(each.name, counts));
        }
    }
    rows.push_back(counts_row("(all)", tally.counts()));
    std::string text = tally.plan().suite.empty()
                           ? ""
                           : fmt::format("  Suite {}\n\n{}", tally.title(), columns(rows, ">>>>>><"));
    if (tally.assessment()) {
        text += '\n' + coverage_summary(*tally.assessment());
    }

    const std::vector<FailureGroup> groups = tally.groups();
    for (std::size_t index = 0; index < lesser(groups.size(), kGroupsShown); ++index) {
        text += group_lines(tally, groups[index]);
    }
    if (groups.size() > kGroupsShown) {
        text += fmt::format("\n  and {} more signatures\n", with_commas(groups.size() - kGroupsShown));
    }
    text += '\n';
    for (const std::string& problem : tally.problems()) {
        text += fmt::format("failure: {}\n", problem);
    }
    const Shard shard = tally.shard();
    return text +
           fmt::format("status: {}{}\n", name_of(tally.verdict()),
                       shard.is_part()
                           ? fmt::format(" (shard {} only; merge all for the suite's verdict)", shard.text())
                           : "");
}

}  // namespace stormsim
