#include "testbenches/report/breakdown_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "testbenches/report/format.h"

namespace stormsim {
namespace {

constexpr u32 kMostStagesShown = 8;
constexpr double kLeastShareShown = 0.01;

double total_of(const StageMeans& stages) { return std::accumulate(stages.begin(), stages.end(), 0.0); }

/// The stages that take the largest share of either the mean or the tail.
std::vector<u32> longest_stages(const Breakdown& breakdown) {
    const auto share = [&](u32 stage) {
        return std::max(breakdown.mean.at(stage) / total_of(breakdown.mean),
                        breakdown.tail.at(stage) / total_of(breakdown.tail));
    };
    std::vector<u32> stages(kStageCount);
    std::iota(stages.begin(), stages.end(), 0);
    std::ranges::stable_sort(stages, std::greater(), share);
    stages.resize(kMostStagesShown);
    std::erase_if(stages, [&](u32 stage) { return share(stage) < kLeastShareShown; });
    std::ranges::sort(stages);
    return stages;
}

}  // namespace

std::string breakdown_table(const Breakdown& breakdown) {
    std::vector<Row> rows = {{"Latency by stage", "mean", "", "slowest 1%"}};
    const auto add_row = [&](const char* name, double mean, double tail) {
        const auto time = [](double nanoseconds) {
            return rounded(Duration(std::llround(nanoseconds * 1e3)));
        };
        const auto share = [](double part, const StageMeans& all) {
            return fmt::format("{:.1f}%", 100 * part / total_of(all));
        };
        rows.push_back(
            {name, time(mean), share(mean, breakdown.mean), time(tail), share(tail, breakdown.tail)});
    };
    Breakdown rest = breakdown;
    for (const u32 stage : longest_stages(breakdown)) {
        add_row(kStages.at(stage).name, std::exchange(rest.mean.at(stage), 0),
                std::exchange(rest.tail.at(stage), 0));
    }
    add_row("the shorter stages", total_of(rest.mean), total_of(rest.tail));
    add_row("all", total_of(breakdown.mean), total_of(breakdown.tail));
    return columns(rows, "<>>>>");
}

}  // namespace stormsim
