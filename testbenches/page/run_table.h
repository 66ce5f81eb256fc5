#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "models/io/input_file.h"
#include "testbenches/report/json_text.h"

namespace stormsim {

/// The values of a resolved scenario, as text by dotted key.
Json parameters_of(const InputFile& scenario);

/// The results of one folder's runs, with a column for each number that any of them has.
class RunTable {
  public:
    /// `at` has the index of the run's value on each axis. Throws Json::exception.
    void add(const std::vector<u64>& at, u64 seed, const Json& result);

    /// For the page's script, with no varied keys yet.
    [[nodiscard]] Json data(const InputFile& scenario) &&;

  private:
    void add_numbers(const Json& value, const std::string& key, Json& row);
    void add_provenance(const Json& result);

    std::vector<std::string> columns_;
    std::unordered_map<std::string, std::size_t> places_;
    Json runs_ = Json::array();
    /// What else decides a result, beside the scenario: each value that was seen.
    std::map<std::string, std::set<std::string>> provenance_;
    std::string version_ = program_version();
    std::optional<std::vector<u64>> last_distribution_at_;
    bool finished_ = true;
};

}  // namespace stormsim
