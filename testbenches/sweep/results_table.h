#pragma once

#include <map>

#include "testbenches/sweep/run_record.h"
#include "testbenches/sweep/sweep_plan.h"

namespace stormsim {

/// The lines of results.csv, by RFC 4180. It has a column for each key that any run has.
class ResultsTable {
  public:
    explicit ResultsTable(const SweepPlan& plan) : plan_(plan) {}

    /// True if the columns have changed. They do not depend on the order of the calls.
    bool admit(const RunRecord& record);

    [[nodiscard]] std::string header() const;
    /// Of a run that has been admitted.
    [[nodiscard]] std::string row(u64 run, const RunRecord& record) const;

  private:
    const SweepPlan& plan_;
    /// For each list of keys that runs have, of which there are few, the columns of those keys.
    std::map<std::vector<std::string>, std::vector<std::size_t>> places_;
    std::vector<std::string> columns_;
};

/// A field that a spreadsheet shows as text and never takes for a formula.
std::string csv_text(std::string_view text);

}  // namespace stormsim
