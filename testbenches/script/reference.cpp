#include "testbenches/script/reference.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "testbenches/script/connection_judge.h"

namespace stormsim::script {

Reference::Reference(const Script& script, u64 seed, bool endless_rnr_retries, Protocol protocol)
    : script_(script),
      endless_rnr_retries_(endless_rnr_retries),
      protocol_(protocol),
      memory_(script, seed),
      leases_(script),
      shared_receives_(script.shared_queues.size()),
      qps_(script.connections.size()),
      deregistered_(script.regions.size(), kNever) {}

Findings Reference::check(const Observation& seen) {
    const Circumstances circumstances{script_,
                                      deregistered_,
                                      leases_,
                                      protocol_,
                                      next_step_,
                                      endless_rnr_retries_,
                                      seen.frames_disturbed,
                                      queues_that_may_run_dry()};
    Findings findings;
    std::map<u32, std::array<EndHistory, kEnds>> histories;
    for (const u32 qp : advance()) {
        histories[qp];
    }
    for (const SeenCompletion& completion : seen.completions) {
        sort_into_queues(completion, findings);
        histories[completion.qp];
    }
    for (const Event& event : seen.events) {
        if (std::ranges::count(kQpEvents, event.kind) == 0) {
            findings.push_back({.text = fmt::format("event without a cause: {} on node {}",
                                                    name_of(event.kind), event.node)});
        } else {
            histories[event.qp][event.node].events.push_back(event.kind);
        }
    }
    for (auto& [qp, ends] : histories) {
        for (u32 node = 0; node < kEnds; ++node) {
            QpState& state = qps_[qp][node];
            state.sends.close(script_, findings);
            state.receives.close(script_, findings);
            ends[node].requests = state.sends.take_ended();
            ends[node].receives = state.receives.take_ended();
            const std::optional<u32> srq = script_.connections[qp].ends[node].srq;
            ends[node].waiting_receives = srq ? &shared_receives_[*srq] : &state.receives.outstanding();
            ends[node].stopped_at = state.stopped_at;
            ends[node].closed_at = state.closed_at;
        }
    }
    if (!findings.empty()) {
        return findings;
    }

    std::vector<Transfer> transfers;
    for (const auto& [qp, ends] : histories) {
        const std::array<bool, kEnds> in_error = (protocol_ == Protocol::Roce ? judge_roce : judge_iwarp)(
            circumstances, qp, ends, transfers, findings);
        for (u32 node = 0; node < kEnds; ++node) {
            qps_[qp][node].stopped_at = in_error[node] ? 0 : kNever;
        }
    }
    if (!findings.empty()) {
        return findings;
    }

    std::set<u32> executed;
    for (const Transfer& transfer : transfers) {
        if (transfer.certain && script_.steps[transfer.step].term) {
            executed.insert(transfer.step);
        }
    }
    leases_.settle(executed);
    std::ranges::sort(transfers, {}, &Transfer::step);
    memory_.check(transfers, seen.memory, findings);
    check_deregistered(seen, findings);
    if (next_step_ == script_.steps.size()) {
        memory_.check_untouched(seen.memory, findings);
    }
    return findings;
}

std::vector<u32> Reference::advance() {
    std::vector<u32> used;
    for (; script_.steps[next_step_].action != Action::Wait; ++next_step_) {
        const Step& step = script_.steps[next_step_];
        if (step.term) {
            leases_.add(next_step_);
        }
        if (step.srq) {
            shared_receives_[*step.srq].push_back(next_step_);
        } else if (step.action == Action::Deregister) {
            deregistered_[step.remote.region] = next_step_;
        } else if (step.action != Action::Pause && step.action != Action::Reload) {
            QpState& state = qps_[step.qp][step.node];
            if (step.action == Action::MoveToError) {
                state.stopped_at = std::min(state.stopped_at, next_step_);
            } else if (step.action == Action::Close) {
                state.closed_at = std::min(state.closed_at, next_step_);
            } else {
                (step.is_request() ? state.sends : state.receives).post(next_step_);
            }
            used.push_back(step.qp);
        }
    }
    ++next_step_;
    return used;
}

/// Those that the steps up to the next Wait send more to than they hold now.
std::vector<bool> Reference::queues_that_may_run_dry() const {
    std::vector<std::size_t> sends(shared_receives_.size());
    std::vector<bool> dry(shared_receives_.size());
    for (u32 index = next_step_; script_.steps[index].action != Action::Wait; ++index) {
        const Step& step = script_.steps[index];
        if (const auto srq = step.action == Action::Send
                                 ? script_.connections[step.qp].ends[peer_of(step.node)].srq
                                 : std::nullopt) {
            dry[*srq] = ++sends[*srq] > shared_receives_[*srq].size();
        }
    }
    return dry;
}

void Reference::sort_into_queues(const SeenCompletion& completion, Findings& findings) {
    const Step* step = completion.step < next_step_ ? &script_.steps[completion.step] : nullptr;
    // A receive of an SRQ becomes the QP's when a Send takes it.
    const bool is_claimed = step != nullptr && step->srq &&
                            step->srq == script_.connections[completion.qp].ends[completion.node].srq &&
                            std::erase(shared_receives_[*step->srq], completion.step) > 0;
    if (step == nullptr || step->action != completion.action || step->node != completion.node ||
        (step->srq ? !is_claimed : step->qp != completion.qp)) {
        findings.push_back({Finding::Kind::Order,
                            fmt::format("extra completion: a {} that was not posted on QP {} of node {}",
                                        name_of(completion.action), script_.connections[completion.qp].name,
                                        completion.node)});
        return;
    }
    QpState& state = qps_[completion.qp][step->node];
    if (is_claimed) {
        const auto receive = static_cast<u32>(completion.step);
        if (std::exchange(state.last_claimed, receive) > receive) {
            findings.push_back(
                {Finding::Kind::Order, "completion out of order: " + script_.describe(receive)});
        }
        state.receives.post(receive);
    }
    (step->is_request() ? state.sends : state.receives).complete(script_, completion, findings);
}

void Reference::check_deregistered(const Observation& seen, Findings& findings) const {
    for (const Sighting& then : seen.deregistered) {
        std::vector<u8> now(then.bytes.size());
        seen.memory(then.span.region, then.span.offset, now);
        if (now != then.bytes) {
            findings.push_back({Finding::Kind::Data,
                                "region written after " + script_.describe(deregistered_[then.span.region])});
        }
    }
}

}  // namespace stormsim::script
