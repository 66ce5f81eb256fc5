#pragma once

#include "testbenches/jobs/manifest.h"
#include "testbenches/sweep/axis.h"

namespace stormsim {

/// The runs of a sweep, numbered by point and then by seed. In the points' order the last axis turns fastest.
struct SweepPlan {
    static constexpr u64 kMostRuns = 1'000'000;

    std::vector<Axis> axes;
    u64 first_seed = 1;
    u64 seeds = 1;
    std::optional<std::string> rtl;  ///< The value of --rtl

    /// Throws InputError if there are too many runs, or a key or a value is repeated.
    void check() const;

    [[nodiscard]] u64 points() const;
    [[nodiscard]] u64 runs() const { return points() * seeds; }
    [[nodiscard]] u64 point_of(u64 run) const { return run / seeds; }
    [[nodiscard]] u64 seed_of(u64 run) const;
    /// Which value each axis has at a point.
    [[nodiscard]] std::vector<u64> indices_of(u64 point) const;
    /// `KEY=VALUE` for each axis.
    [[nodiscard]] std::vector<std::string> settings_of(u64 point) const;
    [[nodiscard]] bool varies(std::string_view key) const;

    void store_in(JobManifest& manifest) const;
    static SweepPlan stored_in(const JobManifest& manifest);
};

}  // namespace stormsim
