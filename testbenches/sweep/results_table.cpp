#include "testbenches/sweep/results_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace stormsim {
namespace {

std::string csv_line(const std::vector<std::string>& fields) {
    return fmt::format("{}\r\n", fmt::join(fields, ","));
}

}  // namespace

std::string csv_text(std::string_view text) {
    std::string field = text.find_first_of("=+-@\t\r\n") == 0 ? "'" : "";
    for (const char letter : text) {
        field.append(letter == '"' ? 2 : 1, letter);
    }
    // Some spreadsheets also split at semicolons and tabs.
    return text.find_first_of("\",;\t\r\n") == std::string_view::npos ? field : '"' + field + '"';
}

bool ResultsTable::admit(const RunRecord& record) {
    if (!places_.try_emplace(record.keys).second) {
        return false;
    }
    // Afresh, and in the map's order. A new key goes behind the one that it follows in its own run.
    const std::vector<std::string> before = std::exchange(columns_, {});
    for (const auto& [keys, places] : places_) {
        auto place = columns_.begin();
        for (const std::string& key : keys) {
            const auto known = std::find(columns_.begin(), columns_.end(), key);
            place = std::next(known != columns_.end() ? known : columns_.insert(place, key));
        }
    }
    for (auto& [keys, places] : places_) {
        places.clear();
        for (const std::string& key : keys) {
            places.push_back(std::find(columns_.begin(), columns_.end(), key) - columns_.begin());
        }
    }
    return columns_ != before;
}

std::string ResultsTable::header() const {
    std::vector<std::string> names;
    for (const Axis& axis : plan_.axes) {
        names.push_back(axis.key());
    }
    if (!plan_.varies("seed")) {
        names.emplace_back("seed");
    }
    names.insert(names.end(), {"status", "reason"});
    for (const std::string& key : columns_) {
        names.push_back(csv_text(key == "seed" || plan_.varies(key) ? "result." + key : key));
    }
    names.emplace_back("warnings");
    return csv_line(names);
}

std::string ResultsTable::row(u64 run, const RunRecord& record) const {
    std::vector<std::string> fields;
    for (const u64 index : plan_.indices_of(plan_.point_of(run))) {
        fields.push_back(csv_text(plan_.axes[fields.size()].in_base_units(index)));
    }
    if (!plan_.varies("seed")) {
        fields.push_back(std::to_string(plan_.seed_of(run)));
    }
    fields.insert(fields.end(), {name_of(record.verdict), csv_text(record.reason)});
    const std::size_t first = fields.size();
    fields.resize(first + columns_.size());
    const std::vector<std::size_t>& places = places_.at(record.keys);
    for (std::size_t at = 0; at < places.size(); ++at) {
        const RunRecord::Cell& cell = record.cells[at];
        fields[first + places[at]] = cell.is_text ? csv_text(cell.text) : cell.text;
    }
    fields.push_back(csv_text(fmt::format("{}", fmt::join(record.warnings, " | "))));
    return csv_line(fields);
}

}  // namespace stormsim
