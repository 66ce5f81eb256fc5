#include "tlm/storm/cost_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "models/base/input_error.h"

namespace stormsim {
namespace {

using HandlerRows = std::vector<std::pair<CostKey, CostSamples>>;

/// One number for each of a key's loops, words, messages and beats.
constexpr size_t kCounts = 4;
using PerCount = std::array<double, kCounts>;

/// Cycles for each loop, word, message and beat, where a handler's rows do not tell. Assumed, from the
/// loads and stores that each takes.
constexpr PerCount kAssumedSlopes = {20, 6, 10, 10};

PerCount counts_of(const CostKey& key) {
    return {static_cast<double>(key.loops), static_cast<double>(key.words), static_cast<double>(key.messages),
            static_cast<double>(key.beats)};
}

PerCount difference(const CostKey& key, const CostKey& base) {
    PerCount result = counts_of(key);
    std::ranges::transform(result, counts_of(base), result.begin(), std::minus{});
    return result;
}

HandlerRows rows_of_handler(const CostTable::Rows& rows, const CostKey& key) {
    constexpr u32 kMost = ~u32{0};
    return {rows.lower_bound({key.storm, key.object, key.kind}),
            rows.upper_bound({key.storm, key.object, key.kind, kMost, kMost, kMost, kMost, kMost})};
}

/// Least squares with no slope negative, over pairs of rows that took the same branches.
PerCount fit_slopes(const HandlerRows& rows) {
    constexpr double kWeightOfAssumption = 0.01;
    constexpr int kSweeps = 200;

    std::array<PerCount, kCounts> products{};
    PerCount targets{};
    for (size_t i = 0; i < kCounts; ++i) {
        products[i][i] = kWeightOfAssumption;
        targets[i] = kWeightOfAssumption * kAssumedSlopes[i];
    }
    const auto* base = &rows.front();
    for (const auto& row : rows) {
        if (row.first.branches != base->first.branches) {
            base = &row;
        }
        const PerCount step = difference(row.first, base->first);
        for (size_t i = 0; i < kCounts; ++i) {
            targets[i] += step[i] * (row.second.mean() - base->second.mean());
            for (size_t j = 0; j < kCounts; ++j) {
                products[i][j] += step[i] * step[j];
            }
        }
    }

    PerCount slopes = kAssumedSlopes;
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
        for (size_t i = 0; i < kCounts; ++i) {
            double residual = targets[i];
            for (size_t j = 0; j < kCounts; ++j) {
                residual -= products[i][j] * slopes[j];
            }
            slopes[i] = std::max(0.0, slopes[i] + residual / products[i][i]);
        }
    }
    return slopes;
}

/// The nearest row, corrected for the counts in which it differs. Branches decide first what is near.
double estimate(const HandlerRows& rows, const CostKey& key) {
    const PerCount slopes = fit_slopes(rows);
    const auto distance_to = [&](const auto& row) {
        const PerCount step = difference(key, row.first);
        double cycles = 0;
        for (size_t i = 0; i < kCounts; ++i) {
            cycles += std::abs(step[i]) * (slopes[i] + 1);
        }
        return std::pair(std::popcount(key.branches ^ row.first.branches), cycles);
    };
    const auto& [nearest, samples] = *std::ranges::min_element(rows, {}, distance_to);

    const PerCount step = difference(key, nearest);
    double cycles = samples.mean();
    for (size_t i = 0; i < kCounts; ++i) {
        cycles += step[i] * slopes[i];
    }
    return cycles;
}

Cycles whole_cycles(double cycles) {
    return Cycles(static_cast<u64>(std::llround(std::clamp(cycles, 1.0, 1e9))));
}

}  // namespace

std::string to_string(ImageHash hash) { return fmt::format("{:016x}", raw(hash)); }

void CostTable::add(const CostKey& key, CostSamples samples) {
    CostSamples& row = rows_[key];
    row.count += samples.count;
    row.total_cycles += samples.total_cycles;
}

void CostTable::merge(const CostTable& other) {
    if (other.image_ != image_) {
        throw InputError(fmt::format("cannot merge the costs of two microcode images, {} and {}",
                                     to_string(image_), to_string(other.image_)));
    }
    for (const auto& [key, samples] : other.rows_) {
        add(key, samples);
    }
}

ActivationCost CostTable::cost(const CostKey& key) const {
    if (const auto row = rows_.find(key); row != rows_.end()) {
        return {.cycles = whole_cycles(row->second.mean()), .calibrated = true};
    }
    const HandlerRows others = rows_of_handler(rows_, key);
    return {.cycles = others.empty() ? kFlatEstimate : whole_cycles(estimate(others, key)),
            .calibrated = false};
}

}  // namespace stormsim
