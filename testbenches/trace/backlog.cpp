#include "testbenches/trace/backlog.h"

#include <fmt/core.h>

#include <algorithm>

namespace stormsim {

Expected& Backlog::add(Stream& stream, Record record) {
    ++unsettled_;
    all_.push_back(std::make_shared<Expected>(Expected{std::move(record)}));
    return *stream.emplace_back(all_.back());
}

Expected* Backlog::front(Stream& stream) {
    do {
        while (!stream.empty() && stream.front()->settled) {
            stream.pop_front();
        }
    } while (stream.empty() && read_ahead());
    return stream.empty() ? nullptr : stream.front().get();
}

std::optional<Finding> Backlog::compare(const Record& expected, const Record& actual,
                                        std::initializer_list<std::string_view> free) const {
    std::optional<FieldDifference> difference = first_difference(expected, actual, free);
    // Named fields come first, so these are all that differ.
    if (difference && difference->field.starts_with("payload[") && !in_step_ && payload_race_ &&
        payload_race_(payload_of(expected))) {
        difference.reset();
    }
    difference = difference ? difference : label_difference(expected, actual);
    return difference ? std::optional(Finding::about(expected, *difference)) : std::nullopt;
}

std::optional<Finding> Backlog::match(Expected& expected, const Record& actual,
                                      std::initializer_list<std::string_view> free) {
    std::optional<Finding> finding = compare(expected.record, actual, free);
    if (!finding) {
        settle(expected, actual);
    }
    return finding;
}

void Backlog::settle(Expected& expected, const Record& actual) {
    expected.settled = true;
    --unsettled_;
    expected.lateness = actual.time - expected.record.time;
    in_step_ = in_step_ && expected.lateness == Duration{};
    timing_.add(expected.record, expected.lateness - released_shift_);
}

void Backlog::excuse(Expected& expected) {
    if (!std::exchange(expected.settled, true)) {
        --unsettled_;
        ++excused_;
    }
    in_step_ = false;
}

Expected* Backlog::blocker(u64 line) {
    for (; !all_.empty() && all_.front()->record.line < line; all_.pop_front()) {
        if (!all_.front()->settled) {
            return all_.front().get();
        }
        shift_ = std::max(shift_, all_.front()->lateness);
        passed_line_ = all_.front()->record.line;
    }
    return nullptr;
}

const Expected* Backlog::twin_of(const Record& actual) const {
    const auto found = std::ranges::find_if(all_, [&](const auto& each) {
        const Record& record = each->record;
        return !each->settled && record.channel == actual.channel && record.address == actual.address &&
               record.data == actual.data;
    });
    return found != all_.end() ? found->get() : nullptr;
}

Finding Backlog::missing(const Expected& expected) const {
    return Finding::about(expected.record, {"missing", describe(expected.record), "nothing"});
}

std::optional<Finding> Backlog::unexpected(const Record& actual) {
    if (end_ && (in_step_ ? actual.time >= end_->time : !end_->finished)) {
        beyond_end_ += in_step_ ? 0 : 1;
        return std::nullopt;
    }
    return unexpected_here(actual);
}

Finding Backlog::unexpected_here(const Record& actual) const {
    Finding finding = Finding::about(actual, {"unexpected", "nothing", describe(actual)});
    finding.line = std::max(released_line_, passed_line_);
    finding.has_record = false;
    finding.time -= released_shift_;
    return finding;
}

void Backlog::released(u64 line, Duration postponed) {
    released_line_ = line;
    released_shift_ = shift_ += postponed;
}

void Backlog::reached_end(const std::optional<TraceEnd>& end, Duration last_time) {
    end_ = end.value_or(TraceEnd{last_time});
}

void Backlog::note_race(const Record& record, const char* with) {
    in_step_ = false;
    if (races_++ == 0) {
        first_race_ = fmt::format("with {} on node {}, near line {}: {}", with, raw(record.node),
                                  std::max(record.line, released_line_), describe(record));
    }
}

}  // namespace stormsim
