// What a QP writes to host memory, and the verdict on effects that only one side has.

#include "testbenches/trace/qp_effects.h"

#include <fmt/core.h>

#include <algorithm>

namespace stormsim {
namespace {

/// Whether one CQE may stand for several.
bool is_cumulative(const CompletionView& completion) {
    return completion.status == Status::Flushed ||
           (completion.status == Status::Success && !completion.is_receive);
}

}  // namespace

void QpEffects::add_completion(Record record, const CompletionView& completion) {
    fails_ = fails_ || completion.status != Status::Success;
    backlog_.add(completions_[completion.is_receive ? 1 : 0], std::move(record));
}

/// Payload is a stream of bytes, which PCIe cuts into transfers by its own settings.
std::optional<Finding> QpEffects::check_placement(const Record& actual) {
    for (std::size_t done = 0; done < actual.data.size();) {
        const u64 address = actual.address + done;
        const auto continues = [&](const auto& each) {
            return !each->settled && each->record.address + each->matched_bytes == address;
        };
        Expected* expected = backlog_.front(placements_);
        if (expected == nullptr && fails_ && !backlog_.in_step()) {
            backlog_.note_race(actual, kFailure);
            return std::nullopt;
        }
        if (expected == nullptr) {
            return surplus(actual);
        }
        if ((recovers_ || !backlog_.same_inputs()) && !backlog_.in_step()) {
            // Recovery may have changed how the peer's requests and its responses interleave.
            const auto found = std::ranges::find_if(placements_, [&](const auto& each) {
                const auto rest = std::span(each->record.data).subspan(each->matched_bytes);
                const std::size_t common = lesser(rest.size(), actual.data.size() - done);
                return continues(each) &&
                       std::ranges::equal(rest.first(common), std::span(actual.data).subspan(done, common));
            });
            expected = found != placements_.end() ? found->get() : expected;
        }
        const Record& record = expected->record;
        if (!continues(expected)) {
            const Finding finding = Finding::about(
                record, {"address", fmt::format("{:#x}", record.address + expected->matched_bytes),
                         fmt::format("{:#x}", address)});
            return judged(finding);
        }
        const auto rest = std::span(record.data).subspan(expected->matched_bytes);
        const auto written = std::span(actual.data).subspan(done);
        const auto [left, right] = std::ranges::mismatch(rest, written);
        if (left != rest.end() && right != written.end()) {
            // It may have taken a Send that the trace refused, and the peer's memory changed before the
            // retry.
            const bool took_it_early =
                !backlog_.in_step() && std::ranges::any_of(answers_, [&](const auto& answer) {
                    return !answer->settled && answer->leeway == Expected::Leeway::NotReady &&
                           answer->record.line < record.line;
                });
            Finding finding =
                Finding::about(record, {fmt::format("data[{}]", &*left - record.data.data()),
                                        fmt::format("{:#x}", *left), fmt::format("{:#x}", *right)});
            finding.race = took_it_early ? kReceiveDoorbell : "";
            return finding;
        }
        done += right - written.begin();
        expected->matched_bytes += static_cast<u32>(left - rest.begin());
        if (left == rest.end()) {
            backlog_.settle(*expected, actual);
        }
    }
    return std::nullopt;
}

std::optional<Finding> QpEffects::check_completion(const Record& actual, const CompletionView& completion) {
    while (Expected* expected = backlog_.front(completions_[completion.is_receive ? 1 : 0])) {
        const CompletionView recorded = view_completion(expected->record).value();
        const auto lead = static_cast<i16>(completion.finished - recorded.finished);
        const bool on_time = backlog_.in_step() && expected->record.time == actual.time;
        if (lead != 0 && recorded.status == completion.status && is_cumulative(completion) && !on_time) {
            regrouped_ = true;
            backlog_.lose_step();
            if (lead < 0) {
                return std::nullopt;
            }
            backlog_.excuse(*expected);
            continue;
        }
        // Its place in the CQ depends on the other QPs, and is checked with theirs.
        auto finding = backlog_.match(*expected, actual, {"address", "toggle"});
        const bool cut_elsewhere =
            recorded.status == Status::Flushed || completion.status == Status::Flushed || lead != 0;
        return finding && (race_ != nullptr || (fails_ && cut_elsewhere)) ? judged(*finding) : finding;
    }
    const auto finding = backlog_.unexpected(actual);
    return finding ? std::optional(judged(*finding)) : std::nullopt;
}

bool QpEffects::excuse(Expected& overdue) {
    const bool rewinds_for_nothing = overdue.rewinds && !may_be_prompted_ && !follows_timer(overdue);
    if (backlog_.in_step() || overdue.unfounded || rewinds_for_nothing) {
        return false;
    }
    // A QP that fails stops wherever it has got to.
    if (fails_ && overdue.record.channel == Channel::DmaWrite && overdue.record.purpose == Purpose::Payload) {
        backlog_.note_race(overdue.record, kFailure);
        backlog_.excuse(overdue);
        return true;
    }
    const bool cut_short =
        fails_ && overdue.record.channel == Channel::FrameOut && !overdue.rewinds &&
        (overdue.headers.opcode != Opcode::Acknowledge || is_ack(overdue.headers.syndrome));
    // A repeated Read makes the responder drop what it had queued, and no input depends on that.
    const bool abandoned = repeated_read_line_ != 0 && overdue.record.channel == Channel::FrameOut &&
                           is_response(overdue.headers.opcode) && is_ack(overdue.headers.syndrome);
    if (overdue.leeway == Expected::Leeway::None && !cut_short) {
        if (!abandoned) {
            return false;
        }
        backlog_.note_race(overdue.record, kRetransmission);
    } else if (overdue.leeway == Expected::Leeway::NotReady) {
        backlog_.note_race(overdue.record, race_ = kReceiveDoorbell);
    } else if (overdue.rewinds && backlog_.same_inputs()) {
        backlog_.note_race(overdue.record, race_ = kTimer);
    }
    backlog_.excuse(overdue);
    return true;
}

bool QpEffects::follows_timer(const Expected& overdue) const {
    if (const auto completion = view_completion(overdue.record)) {
        return completion->status == Status::RetryExceeded;
    }
    // The timer starts before its request has left the chip, so the trace shows less than the whole of it.
    return overdue.rewinds && !overdue.prompted && (was_told_to_wait_ || overdue.silence >= ack_timeout_ / 2);
}

Finding QpEffects::missing(const Expected& overdue) const {
    const Finding finding = backlog_.missing(overdue);
    const bool had_to_rewind =
        overdue.rewinds && race_ == nullptr && (overdue.prompted || !follows_timer(overdue));
    return had_to_rewind || overdue.unfounded ? finding : judged(finding);
}

std::optional<Finding> QpEffects::surplus(const Record& actual) const {
    if (fails_ && !backlog_.in_step() && actual.channel == Channel::FrameOut) {
        return std::nullopt;
    }
    const auto finding = backlog_.unexpected(actual);
    return finding ? std::optional(judged(*finding)) : std::nullopt;
}

Finding QpEffects::judged(Finding finding) const {
    if (!backlog_.in_step()) {
        finding.race = race_ != nullptr ? race_ : fails_ ? kFailure : recovers_ ? kRetransmission : "";
    }
    return finding;
}

}  // namespace stormsim
