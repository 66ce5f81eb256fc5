#pragma once

// What `mutate` found, and how it is told.

#include "testbenches/mutate/trials.h"

namespace stormsim {

struct Campaign {
    u64 seed = 0;
    double goal = 0;
    std::span<const Subject> subjects;
    TrialResults results;

    [[nodiscard]] Verdict verdict() const;
    [[nodiscard]] std::string json() const;
    [[nodiscard]] std::string summary() const;

    /// For --list, where nothing has run and so nothing is judged.
    [[nodiscard]] std::string list_json() const;
    [[nodiscard]] std::string list() const;
};

}  // namespace stormsim
