#include "testbenches/sweep/sweep_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "models/base/input_error.h"
#include "testbenches/jobs/executor.h"
#include "testbenches/report/format.h"

namespace stormsim {
namespace {

std::string name_of_axis(std::size_t index) { return fmt::format("--vary {}", index + 1); }

}  // namespace

void SweepPlan::check() const {
    u64 product = seeds;
    std::set<std::string> keys;
    std::vector<std::string> sizes;
    for (const Axis& axis : axes) {
        if (!keys.insert(axis.key()).second) {
            throw InputError(
                fmt::format("--vary: {} is varied twice; list all its values in one --vary", axis.key()));
        }
        product = lesser(product, kMostRuns + 1) * lesser(axis.size(), kMostRuns + 1);
        sizes.push_back(fmt::format("{} of {}", with_commas(axis.size()), axis.key()));
    }
    if (product > kMostRuns) {
        throw InputError(
            fmt::format("a sweep has at most a million points, seeds included ({}), and this one has {}{}",
                        with_commas(kMostRuns), fmt::join(sizes, " times "),
                        seeds > 1 ? " times " + with_commas(seeds) + " seeds" : ""));
    }
    if (seeds - 1 > ~u64{0} - first_seed) {
        throw InputError(fmt::format("--seeds: {} seeds from {} pass the largest seed", seeds, first_seed));
    }
    for (const Axis& axis : axes) {
        axis.refuse_repeats();
    }
}

u64 SweepPlan::points() const {
    u64 product = 1;
    for (const Axis& axis : axes) {
        product *= axis.size();
    }
    return product;
}

u64 SweepPlan::seed_of(u64 run) const {
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        if (axes[axis].key() == "seed") {
            return std::get<u64>(axes[axis].value(indices_of(point_of(run))[axis]));
        }
    }
    return first_seed + run % seeds;
}

std::vector<u64> SweepPlan::indices_of(u64 point) const {
    std::vector<u64> indices(axes.size());
    for (std::size_t axis = axes.size(); axis-- > 0; point /= axes[axis].size()) {
        indices[axis] = point % axes[axis].size();
    }
    return indices;
}

std::vector<std::string> SweepPlan::settings_of(u64 point) const {
    std::vector<std::string> settings;
    for (const u64 index : indices_of(point)) {
        const Axis& axis = axes[settings.size()];
        settings.push_back(axis.key() + '=' + axis.text(index));
    }
    return settings;
}

bool SweepPlan::varies(std::string_view key) const {
    return std::any_of(axes.begin(), axes.end(), [key](const Axis& axis) { return axis.key() == key; });
}

void SweepPlan::store_in(JobManifest& manifest) const {
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        manifest.facts[name_of_axis(axis)] = axes[axis].assignment();
    }
    manifest.facts["seed"] = std::to_string(first_seed);
    manifest.facts["--seeds"] = std::to_string(seeds);
    if (rtl) {
        manifest.facts["--rtl"] = *rtl;
    }
}

SweepPlan SweepPlan::stored_in(const JobManifest& manifest) {
    std::map<std::string, std::string> facts = manifest.facts;
    SweepPlan plan{.first_seed = parse_quantity(facts["seed"], Dimension::Count),
                   .seeds = parse_count("--seeds", facts["--seeds"], ~u64{0})};
    while (facts.contains(name_of_axis(plan.axes.size()))) {
        plan.axes.emplace_back(facts[name_of_axis(plan.axes.size())]);
    }
    if (facts.contains("--rtl")) {
        plan.rtl = facts["--rtl"];
    }
    plan.check();
    return plan;
}

}  // namespace stormsim
