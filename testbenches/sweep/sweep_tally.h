#pragma once

#include <array>
#include <map>
#include <set>

#include "testbenches/sweep/run_record.h"
#include "testbenches/sweep/sweep_inputs.h"

namespace stormsim {

/// One figure over the seeds of a point that passed.
struct Spread {
    std::vector<double> values;

    [[nodiscard]] double mean() const;
    /// Of the sample; 0 for a single value.
    [[nodiscard]] double standard_deviation() const;
};

struct Headline {
    const char* key;
    const char* title;
    double scale;  ///< From the key's unit to the title's
};

inline constexpr std::array<Headline, 4> kHeadlines = {{{"goodput_gbps", "Gb/s", 1},
                                                        {"message_rate_mpps", "Mmsg/s", 1},
                                                        {"latency_ns.p50", "p50 us", 1e-3},
                                                        {"latency_ns.p99", "p99 us", 1e-3}}};

/// What a whole sweep came to.
struct SweepTally {
    /// Of points, and of runs that did not pass. The rest are only counted.
    static constexpr std::size_t kMostListed = 10'000;

    struct Point {
        std::map<Verdict, u64> runs;
        std::array<Spread, kHeadlines.size()> figures;
        std::set<std::string> bottlenecks;
        std::set<std::size_t> warnings;  ///< Indices of the tally's
    };
    struct Failure {
        u64 run;
        Verdict verdict;
        std::string reason;
    };
    /// Those that differ only in their numbers count as one.
    struct Warning {
        std::string pattern;
        std::string first_text;
        u64 first_run;
        u64 runs = 0;
    };

    /// In the order of the runs.
    void add(u64 run, u64 point, const RunRecord& record);
    [[nodiscard]] u64 not_passed() const;

    std::map<Verdict, u64> runs;
    std::vector<Point> points;
    std::vector<Failure> failures;
    std::vector<Warning> warnings;
};

Verdict worst_of(const std::map<Verdict, u64>& runs);

std::string sweep_result_json(const SweepTally& tally, const SweepInputs& inputs);

/// For the terminal. With a `table` to point to, it leaves out what would not fit on a few screens.
std::string sweep_summary(const SweepTally& tally, const SweepInputs& inputs,
                          const std::optional<std::string>& table);

}  // namespace stormsim
