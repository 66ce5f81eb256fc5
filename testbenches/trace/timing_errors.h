#pragma once

#include "testbenches/trace/record.h"

namespace stormsim {

/// How much later than recorded things happened, over all records that were matched.
struct TimingErrors {
    u64 count = 0;
    double total_ps = 0;  ///< Of their magnitudes
    Duration worst{};     ///< Negative if early
    u64 worst_line = 0;
    Channel worst_channel{};

    void add(const Record& expected, Duration error) {
        add({1, static_cast<double>(abs(error).count()), error, expected.line, expected.channel});
    }

    void add(const TimingErrors& other) {
        count += other.count;
        total_ps += other.total_ps;
        if (abs(other.worst) > abs(worst)) {
            worst = other.worst;
            worst_line = other.worst_line;
            worst_channel = other.worst_channel;
        }
    }

    [[nodiscard]] double mean_ns() const {
        return count == 0 ? 0 : total_ps / 1e3 / static_cast<double>(count);
    }
};

}  // namespace stormsim
