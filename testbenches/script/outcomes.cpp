#include "testbenches/script/outcomes.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "testbenches/script/counts.h"

namespace stormsim::script {

bool Outcomes::note(const SeenCompletion& completion) {
    return completion.step < statuses_.size() &&
           !std::exchange(statuses_[completion.step], completion.status);
}

void Outcomes::note_barrier(u32 first, u32 end, const Observation& seen) {
    for (u32 index = first; index < end; ++index) {
        if (const Step& step = script_.steps[index];
            step.is_request() && !step.signalled && !statuses_[index]) {
            statuses_[index] = Status::Success;
        }
    }
    events_.insert(events_.end(), seen.events.begin(), seen.events.end());
}

std::map<std::pair<u32, u32>, u32> Outcomes::open_requests(u32 first, u32 end) const {
    std::map<std::pair<u32, u32>, u32> open;
    for (u32 index = first; index < end; ++index) {
        const Step& step = script_.steps[index];
        if (step.is_request() && statuses_[index]) {
            open.erase({step.qp, step.node});
        } else if (step.is_request() && step.signalled) {
            open.emplace(std::pair(step.qp, step.node), index);
        }
    }
    return open;
}

bool Outcomes::stuck(u32 first, u32 end) const { return !open_requests(first, end).empty(); }

std::vector<std::string> Outcomes::waiting(u32 end) const {
    std::vector<std::string> lines;
    for (const auto& [queue, step] : open_requests(0, end)) {
        lines.push_back(fmt::format("node {}: QP {} waits for the completion of {}", queue.second,
                                    script_.connections[queue.first].name, script_.describe(step)));
    }
    return lines;
}

WorkloadCounts Outcomes::counts() const {
    WorkloadCounts counts;
    for (u32 index = 0; index < statuses_.size(); ++index) {
        const Step& step = script_.steps[index];
        const std::optional<Status> status = statuses_[index];
        if (status == Status::Success && step.is_request()) {
            ++counts.messages;
            counts.payload_bytes += Bytes(step.bytes());
        }
        if (status && (step.is_request() || status != Status::Success)) {
            ++counts.completions.at(raw(*status));
        }
    }
    return counts;
}

std::vector<std::string> Outcomes::unexpected() const {
    std::vector<std::string> lines;
    u32 last_line = 0;
    for (u32 index = 0; index < statuses_.size(); ++index) {
        const Step& step = script_.steps[index];
        const std::optional<Status> status = statuses_[index];
        if (status && !step.expected.any && !step.expected.statuses[raw(*status)] &&
            std::exchange(last_line, step.line) != step.line) {
            lines.push_back(fmt::format("unexpected status: {} ended with {}; the script expects {}",
                                        script_.describe(index), name_of(*status),
                                        names_of(step.expected.statuses)));
        }
    }
    return lines;
}

std::vector<std::string> Outcomes::unmet(const RunResult& result) const {
    std::vector<std::string> lines;
    u32 last_line = 0;
    for (u32 index = 0; index < statuses_.size(); ++index) {
        const Step& step = script_.steps[index];
        if (step.action == Action::Receive && !statuses_[index] && !step.expected.any &&
            !step.expected.pending && std::exchange(last_line, step.line) != step.line) {
            lines.push_back(
                fmt::format("receive never completed: no send reached {}; expect=none allows that",
                            script_.describe(index)));
        }
    }
    for (const auto& [event, line] : script_.events) {
        if (std::ranges::count(events_, event) == 0) {
            lines.push_back(fmt::format("missing event: line {} expects {} on QP {} of node {}", line,
                                        name_of(event.kind), script_.connections[event.qp].name, event.node));
        }
    }
    const std::map<std::string, u64> counts = counts_of(result);
    for (const ExpectedCount& expected : script_.counts) {
        if (const u64 count = counts.at(expected.key); count < expected.min || count > expected.max) {
            const bool low = count < expected.min;
            lines.push_back(fmt::format("wrong count: {} is {}, and line {} expects {}{}", expected.key,
                                        count, expected.line,
                                        expected.min == expected.max ? ""
                                        : low                        ? "at least "
                                                                     : "at most ",
                                        low ? expected.min : expected.max));
        }
    }
    if (std::ranges::none_of(statuses_, [](const auto& status) { return status.has_value(); })) {
        lines.emplace_back("the script checked nothing: no request or receive completed");
    }
    return lines;
}

}  // namespace stormsim::script
