#pragma once

// The numbers behind docs/accuracy.md. They are kept in vectors/accuracy/readings.json, so that the page can
// be checked, or written again, without all the runs.

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "testbenches/report/json_text.h"

namespace stormsim::accuracy {

struct Reading {
    /// As for run_all; or `dma BYTES` and settings, for measure_dma.
    std::string run;
    /// A dotted key of the result; or `STORM.cycles_per_activation` or `uncalibrated`, over all nodes.
    std::string key;
    bool in_ci = true;
};

inline constexpr const char* kStormNames[] = {"tstorm", "ustorm", "xstorm", "cstorm"};

class Readings {
  public:
    /// Makes each run once. Throws unless all pass.
    static Readings take(const std::vector<Reading>& wanted);
    static Readings stored();
    void store() const;

    /// Throws if it was not taken.
    [[nodiscard]] const Json& at(const Reading& reading) const;
    [[nodiscard]] double number(const Reading& reading) const { return at(reading).get<double>(); }

  private:
    std::map<std::string, Json> by_run_;
};

}  // namespace stormsim::accuracy
