#include "testbenches/correlate/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace stormsim {
namespace {

constexpr const char* kBlockShares[] = {"utilization", "full", "miss_rate", "key_miss_rate",
                                        "descriptor_miss_rate"};

std::optional<double> figure_in(const Json& result, std::string key) {
    std::ranges::replace(key, '.', '/');
    const Json::json_pointer pointer('/' + key);
    if (!result.contains(pointer) || !result[pointer].is_number()) {
        return std::nullopt;
    }
    return result[pointer].get<double>();
}

/// A hard-wired handler has no statistics of its own, and counts in those of its storm.
std::string block_that_counts(const std::string& block) {
    return block == "request_check" ? "tstorm" : block == "protection_check" ? "ustorm" : block;
}

}  // namespace

std::optional<double> cycles_per_activation(const Json& result, const std::string& block) {
    double cycles = 0;
    double activations = 0;
    for (const Json& node : result.at("nodes")) {
        cycles += figure_in(node, block + ".cycles").value_or(0);
        activations += figure_in(node, block + ".activations").value_or(0);
    }
    return activations > 0 ? std::optional(cycles / activations) : std::nullopt;
}

std::optional<double> ComparedFigure::error() const {
    if (!model || !rtl) {
        return std::nullopt;
    }
    if (is_share || *model == *rtl) {
        return *model - *rtl;
    }
    return *rtl != 0 ? std::optional((*model - *rtl) / *rtl) : std::nullopt;
}

bool ComparedFigure::holds() const { return error() && std::abs(*error()) <= limit; }

std::vector<ComparedFigure> compare_runs(const Json& model, const Json& rtl,
                                         const std::vector<std::string>& blocks, const ErrorLimits& limits) {
    std::vector<ComparedFigure> figures;
    for (const std::string name : kWorkloadFigures) {
        figures.push_back({.name = name,
                           .model = figure_in(model, name),
                           .rtl = figure_in(rtl, name),
                           .limit = name.ends_with("p99") ? limits.most_p99 : limits.most});
    }
    const auto add = [&](const ComparedFigure& figure) {
        if ((figure.model || figure.rtl) &&
            std::ranges::count(figures, figure.name, &ComparedFigure::name) == 0) {
            figures.push_back(figure);
        }
    };
    for (const std::string& rtl_block : blocks) {
        const std::string block = block_that_counts(rtl_block);
        add({block + ".cycles_per_activation", block, cycles_per_activation(model, block),
             cycles_per_activation(rtl, block), false, limits.most});
        for (std::size_t node = 0; node < model.at("nodes").size(); ++node) {
            for (const char* share : kBlockShares) {
                const std::string name = fmt::format("nodes.{}.{}.{}", node, block, share);
                add({name, block, figure_in(model, name), figure_in(rtl, name), true, limits.most});
            }
        }
    }
    return figures;
}

}  // namespace stormsim
