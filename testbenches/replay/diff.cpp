// Compares two traces. The second plays the part that the chip has in a replay.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "testbenches/replay/finding_json.h"
#include "testbenches/replay/requests.h"
#include "testbenches/report/format.h"
#include "testbenches/trace/comparator.h"
#include "testbenches/trace/reader.h"

namespace stormsim {
namespace {

struct Comparison {
    std::optional<Finding> difference;
    bool is_in_second = false;  ///< The finding's line is one of the second trace
    u64 compared = 0;
    std::vector<std::string> warnings;
};

class Diff {
  public:
    explicit Diff(const DiffRequest& request) : request_(request) {
        const TraceReader first(request.first);
        const TraceReader second(request.second);
        const Channels wanted = parse_channels(request.channels.value_or("all"), "--channels");
        channels_ = first.header().channels & second.header().channels & wanted;
        if ((first.is_foreign() || second.is_foreign()) && (channels_ & kStormChannels).any()) {
            channels_ &= kEdgeChannels;
            warn("storm records of another layout than this program's were not compared");
        }
        std::ranges::copy_if(first.header().nodes, std::back_inserter(nodes_),
                             [&](NodeId node) { return second.header().has(node); });
        if (((first.header().channels ^ second.header().channels) & wanted).any() ||
            first.header().nodes != second.header().nodes) {
            warn("nodes and channels that only one trace holds were not compared");
        }
        same_microcode_ = first.header().layout == second.header().layout &&
                          first.header().microcode == second.header().microcode;
    }

    Comparison run() {
        for (const NodeId node : nodes_) {
            if (!compare_exactly(node)) {
                if ((channels_ & kEdgeChannels).any()) {
                    compare_effects(node);
                    if ((channels_ & kStormChannels).any()) {
                        warn(
                            "the timing differs, so only the edge was compared; replay checks each trace's "
                            "storm records");
                    }
                } else {
                    compare_activations(node);
                }
            }
        }
        return result_;
    }

    [[nodiscard]] bool same_timing() const { return same_timing_; }

  private:
    struct Pair {
        Pair(const DiffRequest& request, Channels channels, NodeId node)
            : first(request.first), second(request.second) {
            first.select(channels, node);
            second.select(channels, node);
        }

        TraceReader first;
        TraceReader second;
    };

    void warn(const std::string& text) {
        if (std::ranges::find(result_.warnings, text) == result_.warnings.end()) {
            result_.warnings.push_back(text);
        }
    }

    void report(const Finding& finding, bool is_in_second = false) {
        if (!finding.race.empty()) {
            warn(
                fmt::format("the traces took different legal sides of a race with {}, so node {} was not "
                            "compared after line {}",
                            finding.race, raw(finding.node), finding.line));
        } else if (!result_.difference || finding.line < result_.difference->line) {
            result_.difference = finding;
            result_.is_in_second = is_in_second;
        }
    }

    /// Where both traces have the same records at the same times, nothing was reordered and every field
    /// counts. False if they have not.
    bool compare_exactly(NodeId node) {
        Pair traces(request_, channels_, node);
        std::optional<Finding> found;
        bool is_in_second = false;
        u64 count = 0;
        for (Record left, right;; ++count) {
            const bool has_left = traces.first.next(left);
            const bool has_right = traces.second.next(right);
            const bool one_is_cut =
                (!has_left && !traces.first.end()) || (!has_right && !traces.second.end());
            if (one_is_cut || (!has_left && !has_right)) {
                break;
            }
            if (has_left != has_right || left.time != right.time || left.channel != right.channel) {
                same_timing_ = false;
                return false;
            }
            if (!found) {
                found = difference_between(left, right, is_in_second);
            }
        }
        result_.compared += count;
        if (found) {
            report(*found, is_in_second);
        }
        return true;
    }

    std::optional<Finding> difference_between(const Record& left, const Record& right,
                                              bool& is_in_second) const {
        const bool is_private = left.purpose == Purpose::Private && right.purpose == Purpose::Private;
        std::optional<FieldDifference> difference =
            is_private && !same_microcode_ ? std::nullopt : first_difference(left, right);
        difference = difference ? difference : label_difference(left, right);
        if (difference) {
            return Finding::about(left, std::move(*difference));
        }
        is_in_second = !left.contradiction;
        const Record& faulty = is_in_second ? right : left;
        return faulty.contradiction ? std::optional(Finding::of_contradiction(faulty)) : std::nullopt;
    }

    /// False if the record disagrees with itself.
    bool is_sound(const Record& record, bool is_in_second) {
        if (record.contradiction) {
            report(Finding::of_contradiction(record), is_in_second);
        }
        return !record.contradiction;
    }

    void compare_effects(NodeId node) {
        Pair traces(request_, channels_ & kEdgeChannels, node);
        // With iWARP, raw frames and the driver's events depend on which frames of the set-up were lost or
        // repeated.
        const bool is_iwarp = traces.first.header().choice(node, "protocol") == "iwarp";
        const auto is_comparable = [&](const Record& record) { return !is_iwarp || record.qp; };
        std::optional<Comparator> comparator;
        Duration last_time{};
        const auto read_ahead = [&] {
            Record record;
            if (comparator->backlog().size() >= Comparator::kMostWaiting) {
                return false;
            }
            if (!traces.first.next(record)) {
                comparator->backlog().reached_end(traces.first.end(), last_time);
                return false;
            }
            last_time = record.time;
            is_sound(record, false);
            if (is_comparable(record)) {
                comparator->add(std::move(record));
            }
            return true;
        };
        Backlog& backlog = comparator.emplace(read_ahead, Comparator::Rules{channels_}).backlog();
        // Excuses the oldest effects that the second trace lacks, until no more than `left` wait.
        const auto give_up = [&](std::size_t left) -> std::optional<Finding> {
            for (Expected* oldest = nullptr;
                 (oldest = backlog.blocker(~u64{0})) != nullptr && backlog.size() > left;) {
                if (!comparator->excuse(*oldest)) {
                    return comparator->missing(*oldest);
                }
            }
            return std::nullopt;
        };
        std::optional<Finding> found;
        for (Record record; !found && traces.second.next(record) && is_sound(record, true);) {
            found = is_comparable(record) ? comparator->check(record) : std::nullopt;
            found = found ? found : give_up(Comparator::kMostWaiting - 1);
        }
        if (!found && traces.second.end() && traces.second.end()->finished) {
            for (bool more = true; more && !found;) {
                while ((more = read_ahead()) && backlog.size() < Comparator::kMostWaiting / 2) {
                }
                found = give_up(more ? Comparator::kMostWaiting / 4 : 0);
            }
            found = found ? found : comparator->conclude();
        } else if (!found && !result_.difference) {
            warn(fmt::format("the run of {} did not finish, so what it lacks is no difference",
                             request_.second));
        }
        if (backlog.beyond_end() > 0) {
            warn(fmt::format("the run of {} did not finish, so what it lacks is no difference",
                             request_.first));
        }
        if (backlog.races() > 0) {
            warn("a race " + backlog.first_race());
        }
        result_.compared += backlog.timing().count;
        if (found) {
            report(*found);
        }
    }

    /// Each object's activations in each storm keep their order.
    void compare_activations(NodeId node) {
        Pair traces(request_, channels_, node);
        std::map<std::tuple<Channel, ObjectType, u32>, std::deque<Record>> waiting;
        const auto queue_of = [&](const Record& record) -> std::deque<Record>& {
            const ObjectId object = record.message().header.object;
            return waiting[{record.channel, object.type, object.index}];
        };
        std::size_t held = 0;
        for (Record left, right; traces.second.next(right); --held, ++result_.compared) {
            std::deque<Record>& queue = queue_of(right);
            for (; queue.empty() && held < Comparator::kMostWaiting && traces.first.next(left); ++held) {
                queue_of(left).push_back(left);
            }
            if (queue.empty()) {
                if (traces.first.end() || held == Comparator::kMostWaiting) {
                    report(Finding::about(right, {"unexpected", "nothing", describe(right)}), true);
                }
                return;
            }
            bool is_in_second = false;
            if (auto found = difference_between(queue.front(), right, is_in_second)) {
                const bool same_stimulus = queue.front().input == right.input &&
                                           queue.front().context_before == right.context_before;
                found->race = same_stimulus || queue.front().time == right.time ? "" : "the other blocks";
                report(*found, is_in_second);
                return;
            }
            queue.pop_front();
        }
        if (Record left; traces.first.next(left)) {
            queue_of(left).push_back(left);
        }
        for (const auto& [object, queue] : waiting) {
            if (!queue.empty() && traces.second.end()) {
                report(Finding::about(queue.front(), {"missing", describe(queue.front()), "nothing"}));
            }
        }
    }

    const DiffRequest& request_;
    Channels channels_;
    std::vector<NodeId> nodes_;
    bool same_microcode_ = false;
    bool same_timing_ = true;
    Comparison result_;
};

bool is_cut_off(const std::string& path) {
    TraceReader reader(path);
    reader.select({});
    Record none;
    reader.next(none);
    return !reader.end();
}

}  // namespace

Outcome diff_traces(const DiffRequest& request) {
    Diff diff(request);
    Comparison result = diff.run();
    std::vector<std::string> failures;
    std::string text = fmt::format("first:  {}\nsecond: {}\n\n", request.first, request.second);
    if (auto& found = result.difference) {
        const std::string& file = result.is_in_second ? request.second : request.first;
        add_history(*found, file);
        failures.push_back(fmt::format("the traces differ in {}, at {}; the lines are those of {}",
                                       name_of(found->channel), found->difference.field, file));
        text += to_string(*found, found->within_record ? "it says" : "first", "second") + '\n';
    } else if (result.compared == 0) {
        failures.emplace_back("the traces have nothing in common to compare");
    } else {
        text += fmt::format("No difference in {} records; their timing {}\n", with_commas(result.compared),
                            diff.same_timing() ? "is the same" : "differs");
    }
    for (const std::string& path : {request.first, request.second}) {
        if (is_cut_off(path)) {
            (request.allow_truncated ? result.warnings : failures)
                .push_back(path + " is cut off, and was compared up to the cut");
        }
    }
    const Verdict verdict = failures.empty() ? Verdict::Pass : Verdict::Fail;
    Json json = result_header(verdict);
    json["failures"] = failures;
    json["warnings"] = result.warnings;
    json["diff"] = {{"differences", result.difference ? 1 : 0},
                    {"compared", result.compared},
                    {"same_timing", diff.same_timing()}};
    if (result.difference) {
        json["diff"]["first_difference"] = to_json(*result.difference, "first", "second");
    }
    for (const auto& [kind, lines] : {std::pair{"warning", result.warnings}, {"failure", failures}}) {
        for (const std::string& line : lines) {
            text += fmt::format("{}: {}\n", kind, line);
        }
    }
    return {verdict, request.json ? json_text(json) : text + fmt::format("status: {}\n", name_of(verdict))};
}

}  // namespace stormsim
