#pragma once

// The figures of vectors/accuracy/published.json, which says what each field means.

#include <optional>

#include "testbenches/accuracy/readings.h"

namespace stormsim::accuracy {

/// What was published, and how the model's counterpart comes about.
struct PublishedValue {
    std::optional<double> least;  ///< The same as `most`, unless it is a bound or a range
    std::optional<double> most;
    Reading reading;
    std::optional<Reading> minus;
    std::optional<Reading> over;
    double times = 1;

    [[nodiscard]] double model(const Readings& readings) const;
};

struct PublishedFigure {
    std::string what;
    std::string settings;
    std::string source;
    std::string grade;
    std::string basis;
    std::vector<PublishedValue> values;
};

struct PublishedTable {
    std::string name;
    std::string common;  ///< The scenario and the settings of all its runs
    std::vector<PublishedFigure> figures;

    [[nodiscard]] std::vector<Reading> readings() const;
};

std::vector<PublishedTable> published_tables();

}  // namespace stormsim::accuracy
