#include <fmt/format.h>

#include <algorithm>

#include "testbenches/report/format.h"
#include "testbenches/sweep/sweep_tally.h"

namespace stormsim {
namespace {

constexpr std::size_t kPointsShown = 200;
constexpr std::size_t kFailuresShown = 5;

std::string name_of_run(const SweepPlan& plan, u64 run) {
    std::vector<std::string> settings = plan.settings_of(plan.point_of(run));
    if (plan.seeds > 1 || settings.empty()) {
        settings.push_back(fmt::format("seed={}", plan.seed_of(run)));
    }
    return fmt::format("{}", fmt::join(settings, " "));
}

std::string remarks_on(const SweepTally::Point& point, u64 seeds) {
    std::vector<std::string> remarks;
    for (const auto& [verdict, count] : point.runs) {
        if (verdict != Verdict::Pass) {
            remarks.push_back(name_of(verdict) +
                              (seeds > 1 ? fmt::format(" in {} of {}", count, seeds) : ""));
        }
    }
    for (const std::size_t warning : point.warnings) {
        remarks.push_back(fmt::format("warning {}", warning + 1));
    }
    return fmt::format("{}", fmt::join(remarks, ", "));
}

std::string table_of_points(const SweepTally& tally, const SweepPlan& plan, std::size_t shown) {
    std::vector<Row> rows(1);
    for (const Axis& axis : plan.axes) {
        rows[0].push_back(axis.key());
    }
    for (const Headline& headline : kHeadlines) {
        rows[0].emplace_back(headline.title);
        if (plan.seeds > 1) {
            rows[0].emplace_back("sd");
        }
    }
    const std::string alignment = std::string(rows[0].size(), '>') + "<<";
    rows[0].emplace_back("Bottleneck");
    for (u64 index = 0; index < shown; ++index) {
        const SweepTally::Point& point = tally.points[index];
        Row& row = rows.emplace_back();
        for (const u64 value : plan.indices_of(index)) {
            row.push_back(plan.axes[row.size()].text(value));
        }
        for (std::size_t figure = 0; figure < kHeadlines.size(); ++figure) {
            const Spread& spread = point.figures.at(figure);
            row.push_back(spread.values.empty() ? "-" : rounded(spread.mean() * kHeadlines.at(figure).scale));
            if (plan.seeds > 1) {
                const bool has_spread = spread.values.size() > 1 && spread.mean() > 0;
                row.push_back(has_spread
                                  ? fmt::format("{:.1f}%", 100 * spread.standard_deviation() / spread.mean())
                                  : "-");
            }
        }
        row.push_back(point.bottlenecks.empty() ? "-" : fmt::format("{}", fmt::join(point.bottlenecks, "/")));
        row.push_back(remarks_on(point, plan.seeds));
    }
    return columns(rows, alignment);
}

}  // namespace

std::string sweep_summary(const SweepTally& tally, const SweepInputs& inputs,
                          const std::optional<std::string>& table) {
    const SweepPlan& plan = inputs.plan();
    const std::size_t shown = table ? lesser(tally.points.size(), kPointsShown) : tally.points.size();
    std::string text = table_of_points(tally, plan, shown);
    if (shown < plan.points()) {
        text += fmt::format("  and {} more{}\n", with_commas(plan.points() - shown),
                            table ? "" : "; -o keeps them all");
    }
    if (plan.seeds > 1) {
        text += "\nFigures are means over the seeds that passed, and sd is their standard deviation.\n";
    }
    for (std::size_t index = 0; index < tally.warnings.size(); ++index) {
        const SweepTally::Warning& warning = tally.warnings[index];
        text +=
            fmt::format("\nWarning {}, in {}, first at {}:\n  {}\n", index + 1, counted(warning.runs, "run"),
                        name_of_run(plan, warning.first_run), warning.first_text);
    }
    for (const SweepTally::Failure& failure :
         std::span(tally.failures).first(lesser(tally.failures.size(), kFailuresShown))) {
        text += fmt::format("\n{} at {}: {}\n  {}\n", name_of(failure.verdict),
                            name_of_run(plan, failure.run), failure.reason, inputs.command(failure.run));
    }
    if (tally.not_passed() > kFailuresShown) {
        text += fmt::format("\nand {} more that did not pass\n",
                            with_commas(tally.not_passed() - kFailuresShown));
    }
    std::vector<std::string> counts;
    for (const auto& [verdict, count] : tally.runs) {
        counts.push_back(fmt::format("{} {}", with_commas(count), name_of(verdict)));
    }
    std::string verdict = name_of(worst_of(tally.runs));
    std::transform(verdict.begin(), verdict.end(), verdict.begin(),
                   [](char letter) { return letter - 'a' + 'A'; });
    return text + fmt::format("\n{}: {} x {}: {}{}\n", verdict, counted(plan.points(), "point"),
                              counted(plan.seeds, "seed"), fmt::join(counts, ", "),
                              table ? ". All results are in " + *table : "");
}

}  // namespace stormsim
