#include "testbenches/trace/stream_effects.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/context/messages.h"

namespace stormsim {
namespace {

bool has_flag(const ParsedSegment& segment, TcpFlags flag) { return has_any(segment.tcp.flags, flag); }

TcpSequence end_of(const ParsedSegment& segment) {
    return segment.tcp.sequence +
           (segment.payload_bytes + (has_flag(segment, TcpFlags::Syn | TcpFlags::Fin) ? 1 : 0));
}

bool covers(const std::optional<TcpSequence>& furthest, TcpSequence wanted) {
    return furthest && !precedes(*furthest, wanted);
}

void extend(std::optional<TcpSequence>& furthest, TcpSequence to) {
    furthest = later(furthest.value_or(to), to);
}

Finding field_finding(const Record& record, std::string field, u64 recorded, u64 actual) {
    return Finding::about(record,
                          {std::move(field), fmt::format("{:#x}", recorded), fmt::format("{:#x}", actual)});
}

/// The first thing that no timing changes and that differs, of two segments whose sequence numbers overlap.
std::optional<Finding> compare_overlap(const Record& record, const ParsedSegment& recorded,
                                       const Record& actual, const ParsedSegment& sent) {
    const auto constants = [](const ParsedSegment& each) {
        const TcpPath& path = each.path;
        return std::array<NamedField, 9>{{{"checksum_ok", each.verdict == SegmentVerdict::Tcp},
                                          {"source_port", path.remote_port},
                                          {"destination_port", path.local_port},
                                          {"source_address", path.remote.low},
                                          {"destination_address", path.local.low},
                                          {"source_mac", raw(path.remote_mac)},
                                          {"destination_mac", raw(each.local_mac)},
                                          {"vlan", path.vlan},
                                          {"traffic_class", each.traffic_class}}};
    };
    const auto left = constants(recorded);
    const auto right = constants(sent);
    if (const auto [one, other] =
            std::ranges::mismatch(left, right, {}, &NamedField::value, &NamedField::value);
        one != left.end()) {
        return field_finding(record, std::string(one->name), one->value, other->value);
    }
    const TcpSequence end = earlier(end_of(recorded), end_of(sent));
    for (TcpSequence at = later(recorded.tcp.sequence, sent.tcp.sequence); precedes(at, end); at = at + 1) {
        const u32 in_recorded = distance(recorded.tcp.sequence, at);
        const u32 in_sent = distance(sent.tcp.sequence, at);
        if ((in_recorded < recorded.payload_bytes) != (in_sent < sent.payload_bytes)) {
            return field_finding(record, "tcp_flags", raw(recorded.tcp.flags), raw(sent.tcp.flags));
        }
        if (in_sent < sent.payload_bytes && record.data[recorded.payload_offset + in_recorded] !=
                                                actual.data[sent.payload_offset + in_sent]) {
            return field_finding(record, fmt::format("payload[{}]", in_recorded),
                                 record.data[recorded.payload_offset + in_recorded],
                                 actual.data[sent.payload_offset + in_sent]);
        }
    }
    return std::nullopt;
}

}  // namespace

void StreamEffects::add_arrival(const Record& record, const ParsedSegment& segment) {
    fails_ = fails_ || has_flag(segment, TcpFlags::Rst);
    for (; has_flag(segment, TcpFlags::Ack) && unacknowledged_ < pieces_.size() &&
           !precedes(segment.tcp.acknowledgement, end_of(pieces_[unacknowledged_].segment));
         ++unacknowledged_) {
        pieces_[unacknowledged_].acknowledged_line = record.line;
    }
}

void StreamEffects::add_segment(Record record, const ParsedSegment& segment) {
    const Expected& added = backlog_.add(segments_, std::move(record));
    if (has_flag(segment, TcpFlags::Rst)) {
        fails_ = true;
        resets_.push_back(segments_.back());
        return;
    }
    if (has_flag(segment, TcpFlags::Ack) && !covers(recorded_ack_, segment.tcp.acknowledgement)) {
        recorded_ack_ = segment.tcp.acknowledgement;
        furthest_ack_ = segments_.back();
    }
    const bool is_empty = end_of(segment) == segment.tcp.sequence;
    const TcpSequence known = recorded_end_.value_or(segment.tcp.sequence);
    recovers_ = recovers_ || (!is_empty && precedes(segment.tcp.sequence, known));
    if (is_empty || !precedes(known, end_of(segment))) {
        segments_.back()->leeway = Expected::Leeway::Superseded;
        repeats_.push_back(segments_.back());
        return;
    }
    const u32 old_bytes = precedes(segment.tcp.sequence, known) ? distance(segment.tcp.sequence, known) : 0;
    fpdus_.add(payload_of(added.record).subspan(lesser(old_bytes, segment.payload_bytes)));
    recorded_end_ = end_of(segment);
    pieces_.push_back({segments_.back(), segment});
}

std::optional<Finding> StreamEffects::check_segment(const Record& actual, const ParsedSegment& segment) {
    Expected* next = backlog_.in_step() ? backlog_.front(segments_) : nullptr;
    std::optional<Finding> finding;
    if (backlog_.in_step() && next == nullptr && !backlog_.unexpected(actual)) {
        return std::nullopt;
    }
    if (next != nullptr && next->record.time == actual.time) {
        finding = backlog_.match(*next, actual);
    } else {
        backlog_.lose_step();
        if (has_flag(segment, TcpFlags::Rst)) {
            Expected* reset = backlog_.front(resets_);
            return reset != nullptr
                       ? backlog_.match(*reset, actual,
                                        {"acknowledgement", "window", "timestamp", "timestamp_echo"})
                       : backlog_.unexpected(actual);
        }
        finding = check_stream(actual, segment);
        finding = finding ? finding : check_acknowledgement(actual, segment);
    }
    if (!finding) {
        advance(actual, segment);
    }
    return finding;
}

std::optional<Finding> StreamEffects::check_stream(const Record& actual, const ParsedSegment& segment) {
    const TcpSequence start = segment.tcp.sequence;
    if (end_of(segment) == start) {
        return std::nullopt;
    }
    while (pieces_.size() == unsent_ && !covers(sent_end_, end_of(segment)) && backlog_.read_ahead()) {
    }
    const TcpSequence due =
        sent_end_.value_or(pieces_.empty() ? start : pieces_.front().segment.tcp.sequence);
    if (unsent_ < pieces_.size() && (sent_end_ ? precedes(due, start) : due != start)) {
        return field_finding(pieces_[unsent_].expected->record, "sequence", raw(due), raw(start));
    }
    while (!covers(recorded_end_, end_of(segment)) && backlog_.read_ahead()) {
    }
    recovers_ = recovers_ || precedes(start, due);
    auto piece = std::ranges::partition_point(
        pieces_, [&](const Piece& each) { return !precedes(start, end_of(each.segment)); });
    TcpSequence compared = later(start, due);
    for (; piece != pieces_.end() && precedes(piece->segment.tcp.sequence, end_of(segment)) &&
           !precedes(compared, piece->segment.tcp.sequence);
         ++piece) {
        compared = later(compared, end_of(piece->segment));
        const Record& record = piece->expected->record;
        if (auto finding = has_flag(piece->segment, TcpFlags::Syn)
                               ? backlog_.compare(record, actual, {"timestamp", "timestamp_echo"})
                               : compare_overlap(record, piece->segment, actual, segment)) {
            return finding;
        }
    }
    if (!precedes(compared, end_of(segment))) {
        return std::nullopt;
    }
    return covers(recorded_end_, end_of(segment)) ? backlog_.unexpected_here(actual)
                                                  : backlog_.unexpected(actual);
}

std::optional<Finding> StreamEffects::check_acknowledgement(const Record& actual,
                                                            const ParsedSegment& segment) {
    const auto is_founded = [&] {
        return !has_flag(segment, TcpFlags::Ack) || covers(recorded_ack_, segment.tcp.acknowledgement);
    };
    while (!is_founded() && backlog_.read_ahead()) {
    }
    return is_founded() && segment.verdict == SegmentVerdict::Tcp ? std::nullopt
                                                                  : backlog_.unexpected(actual);
}

/// Settles what the other side has now said, and forgets what it will not say again.
void StreamEffects::advance(const Record& actual, const ParsedSegment& segment) {
    const bool is_empty = end_of(segment) == segment.tcp.sequence;
    if (!is_empty) {
        extend(sent_end_, end_of(segment));
    }
    if (has_flag(segment, TcpFlags::Ack)) {
        extend(sent_ack_, segment.tcp.acknowledgement);
    }
    for (; unsent_ < pieces_.size() && covers(sent_end_, end_of(pieces_[unsent_].segment)); ++unsent_) {
        if (Expected& expected = *pieces_[unsent_].expected; !expected.settled) {
            backlog_.settle(expected, actual);
        }
    }
    for (bool matched = backlog_.in_step(); !repeats_.empty(); repeats_.pop_front()) {
        Expected& repeat = *repeats_.front();
        if (repeat.settled) {
            continue;
        }
        const ParsedSegment recorded = segment_of(repeat.record).value();
        const bool is_same = recorded.tcp.acknowledgement == segment.tcp.acknowledgement &&
                             recorded.payload_bytes == segment.payload_bytes &&
                             (is_empty || recorded.tcp.sequence == segment.tcp.sequence);
        if (is_same && !std::exchange(matched, true)) {
            backlog_.settle(repeat, actual);
        } else if (!backlog_.in_step() &&
                   covers(sent_ack_,
                          recorded.tcp.acknowledgement + (is_empty || recorded.payload_bytes > 0 ? 1 : 0))) {
            backlog_.excuse(repeat);
        } else {
            break;
        }
    }
    for (; !segments_.empty() && segments_.front()->settled; segments_.pop_front()) {
    }
    for (; lesser(unsent_, unacknowledged_) > 0 &&
           (!backlog_.same_inputs() || pieces_.front().acknowledged_line <= backlog_.released_line());
         --unsent_, --unacknowledged_) {
        pieces_.pop_front();
    }
}

void StreamEffects::observe(const Message& input) {
    if (is<OpenStream>(input) || is<TstormOffload>(input)) {
        const TcpSettings& settings = is<OpenStream>(input) ? input.body<OpenStream>().settings.tcp
                                                            : input.body<TstormOffload>().settings.tcp;
        holds_segments_ = settings.nagle;
        delays_acks_ = !settings.ack_on_push;
    } else if (is<XstormCreateQp>(input)) {
        shares_receives_ = input.body<XstormCreateQp>().settings.srq != SrqNumber::None;
    } else if (is<XstormCreateHostedQp>(input)) {
        shares_receives_ = input.body<XstormCreateHostedQp>().settings.qp.srq != SrqNumber::None;
    } else if (is<StreamTimerExpired>(input)) {
        timer_expired_ = timer_expired_ || input.body<StreamTimerExpired>().timer != StreamTimer::DelayedAck;
    } else if (is<SegmentsSent>(input)) {
        holds_segments_ = holds_segments_ || input.body<SegmentsSent>().after_idle;
    } else if (is<StreamFault>(input) || is<QpFault>(input) || is<TstormStopQp>(input)) {
        fails_ = true;
    }
}

bool StreamEffects::excuse(Expected& overdue) {
    if (overdue.leeway == Expected::Leeway::None) {
        return false;
    }
    backlog_.excuse(overdue);
    return true;
}

std::optional<Finding> StreamEffects::conclude() const {
    if (!recorded_ack_ || covers(sent_ack_, *recorded_ack_) || delays_acks_ || fails_ ||
        fpdus_.has_terminate()) {
        return std::nullopt;
    }
    return field_finding(furthest_ack_->record, "acknowledgement", raw(*recorded_ack_),
                         raw(sent_ack_.value_or(TcpSequence{})));
}

const char* StreamEffects::race_for(const Finding& finding) const {
    const std::string& field = finding.difference.field;
    const bool is_segment = finding.channel == Channel::FrameOut;
    const bool is_absent = field == "missing" || field == "not_taken";
    // What is placed comes from the recorded segments alone, whatever the timing.
    if (backlog_.in_step() || (finding.qp && field.starts_with("data["))) {
        return "";
    }
    if (fails_ || fpdus_.has_terminate()) {
        return "the QP's failure";
    }
    if (shares_receives_ && finding.qp && finding.channel == Channel::DmaWrite && !is_absent) {
        return "another QP of its SRQ";
    }
    if (is_segment && field.starts_with("payload[")) {
        return fpdus_.is_mixed() ? "a Read Response" : source_changes_ ? "a write to its source" : "";
    }
    if (!is_absent && field != "unexpected") {
        return "";
    }
    return timer_expired_                                              ? "a timer"
           : is_absent && is_segment && (recovers_ || holds_segments_) ? "TCP's congestion control"
           : is_absent && is_segment && fpdus_.is_mixed()              ? "a Read Response"
                                                                       : "";
}

}  // namespace stormsim
