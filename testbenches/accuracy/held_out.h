#pragma once

// The workloads of vectors/accuracy/workloads.json, on which the model is compared with the RTL.

#include <array>
#include <span>

#include "testbenches/accuracy/readings.h"

namespace stormsim::accuracy {

/// Goodput, median latency, p99, and the cycles per activation of the storm that differs most. Each is
/// (model - RTL) / RTL.
using Errors = std::array<double, 4>;

struct HeldOut {
    std::string name;
    std::string settings;
    bool rtl_in_ci = false;

    [[nodiscard]] Reading on_model(const std::string& key) const { return {settings, key}; }
    [[nodiscard]] Reading with_rtl(const std::string& key) const {
        return {settings + " --rtl all", key, rtl_in_ci};
    }
    [[nodiscard]] std::vector<Reading> readings() const;
    [[nodiscard]] Errors errors(const Readings& readings) const;
};

/// Of the errors' sizes.
struct ErrorSummary {
    Errors mean{};
    Errors worst{};
};

/// `list` is "workloads", or "sensitive" for those that were picked for their large errors.
std::vector<HeldOut> held_out(const char* list);

ErrorSummary summarise(std::span<const HeldOut> workloads, const Readings& readings);

}  // namespace stormsim::accuracy
