#pragma once

// Which runs a regression consists of. Nothing in it depends on where files lie, so shards can compare it.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/report/json_text.h"

namespace stormsim {

/// One of `count` parts, which take the runs in turn.
struct Shard {
    u64 index = 1;
    u64 count = 1;

    /// From `I/N`. Throws InputError.
    static Shard parse(const std::string& text);
    [[nodiscard]] std::string text() const;
    [[nodiscard]] bool is_part() const { return count > 1; }
    [[nodiscard]] bool holds(u64 run) const { return run % count == index - 1; }
};

struct PlannedCase {
    std::string name;
    std::string kind;
    std::string rtl;
    std::vector<std::string> settings;  ///< KEY=VALUE, with a file's name for its path
    std::optional<u64> first_seed;      ///< A trace has none
    u64 seeds = 1;
    std::string sha256;  ///< Of all its inputs
    bool in_loop = false;
    u64 first_run = 0;

    [[nodiscard]] std::optional<u64> seed_of(u64 run) const;
    /// As in `lossy, seed 7`.
    [[nodiscard]] std::string name_of_run(u64 run) const;
};

/// Runs are numbered from 0, by case and then by seed.
struct Plan {
    static constexpr const char* kFile = "plan.json";

    std::string suite;
    std::optional<std::string> microcode_sha256;
    std::map<std::string, std::string> rtl_sha256;  ///< Of the user's RTL, by its manifest's name
    bool measures_coverage = false;
    std::vector<PlannedCase> cases;

    void add(PlannedCase next);
    [[nodiscard]] u64 runs() const { return cases.empty() ? 0 : cases.back().first_run + cases.back().seeds; }
    [[nodiscard]] std::size_t case_of(u64 run) const;

    [[nodiscard]] Json json() const;
    /// Throws Json::exception.
    static Plan from_json(const Json& json);
    /// The same, for a job folder's manifest.
    [[nodiscard]] std::map<std::string, std::string> facts() const;
};

}  // namespace stormsim
