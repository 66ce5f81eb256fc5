#pragma once

#include <filesystem>

#include "testbenches/trace/record.h"

namespace stormsim {

/// Where a trace and what it is compared with part ways.
struct Finding {
    /// Empty for a divergence. Otherwise what the chip raced with, which makes both outcomes legal.
    std::string race;
    u64 line = 0;  ///< Of the record in the trace; if it has none, of the trace's position at the time
    bool has_record = true;  ///< False for an effect that the trace lacks
    Duration time{};
    NodeId node{};
    Channel channel{};
    Purpose purpose{};
    std::optional<QpNumber> qp;
    std::optional<CqNumber> cq;
    std::string handler;
    /// The field is `missing` or `unexpected` where only one side has the record.
    FieldDifference difference;
    bool within_record = false;  ///< The field disagrees with the record's own bytes
    std::vector<std::string> history;

    static Finding about(const Record& record, FieldDifference difference);
    /// Of a record that has one.
    static Finding of_contradiction(const Record& record);

    /// Whether it is that both sides have the record, with other bytes.
    [[nodiscard]] bool is_of_bytes() const { return difference.field.ends_with(']'); }

    /// `qp 2`, `cq 0` or nothing.
    [[nodiscard]] std::string object() const;
};

/// Fills the history with the records of the same object that led up to the finding.
void add_history(Finding& finding, const std::filesystem::path& trace);

/// Several lines, each ending in a newline. The names are those of the two sides.
std::string to_string(const Finding& finding, const char* expected, const char* actual);

/// As `trace show` prints it, without a newline.
std::string listing_line(const Record& record);

}  // namespace stormsim
