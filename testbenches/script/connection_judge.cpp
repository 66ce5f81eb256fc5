#include "testbenches/script/connection_judge.h"

#include <fmt/core.h>

#include <algorithm>

namespace stormsim::script {
namespace {

struct Message {
    Ended end;
    const Step* step = nullptr;
    std::optional<u32> receive;
    const Ended* received = nullptr;  ///< How that receive ended, if it has
    Obstacles obstacles;
};

/// One end's requests. The responder can be further than the requester has heard.
struct Flow {
    std::vector<Message> messages;
    std::size_t succeeded = 0;  ///< As the requester reports
    std::size_t reachable = 0;  ///< How many the responder can have started
    std::size_t passable = 0;   ///< How many it can have finished

    [[nodiscard]] const Message* failed() const {
        return succeeded < messages.size() ? &messages[succeeded] : nullptr;
    }
    [[nodiscard]] Status failure() const {
        return failed() != nullptr ? failed()->end.status : Status::Success;
    }
};

bool is_refusal(Status status) {
    return status == Status::RemoteAccess || status == Status::RemoteInvalidRequest ||
           status == Status::RemoteOperation;
}

/// The NAK that goes with an event at the responder, or with a failed receive.
Status nak_for(AsyncEvent event) {
    return event == AsyncEvent::AccessViolation ? Status::RemoteAccess : Status::RemoteInvalidRequest;
}
std::optional<Status> nak_for(Status receive) {
    switch (receive) {
        case Status::LocalLength: return Status::RemoteInvalidRequest;
        case Status::LocalProtection: return Status::RemoteOperation;
        default: return std::nullopt;
    }
}

/// The NAKs that an end shows signs of having sent.
Statuses refusals_in(const EndHistory& end) {
    Statuses naks;
    for (const AsyncEvent event : end.events) {
        naks |= only(nak_for(event));
    }
    for (const Ended& receive : end.receives) {
        if (const std::optional<Status> nak = nak_for(receive.status)) {
            naks |= only(*nak);
        }
    }
    return naks;
}

class Judge {
  public:
    Judge(const Circumstances& given, u32 qp, const std::array<EndHistory, kEnds>& ends, Findings& findings)
        : given_(given), script_(given.script), qp_(qp), ends_(ends), findings_(findings) {
        for (u32 node = 0; node < kEnds; ++node) {
            match(node);
            bound(node);
            refusals_[node] = refusals_in(ends[node]);
        }
    }

    void check(u32 node) {
        check_requests(node);
        check_receives(node);
        check_events(node);
    }

    [[nodiscard]] bool in_error(u32 node) const { return stopped_by_others(node) || flows_[node].failed(); }

    void add_transfers(u32 node, std::vector<Transfer>& transfers) const {
        const Flow& flow = flows_[node];
        std::size_t executed = flow.succeeded;
        for (std::size_t index = executed; index < flow.passable; ++index) {
            const Ended* received = flow.messages[index].received;
            executed = received != nullptr && received->status == Status::Success ? index + 1 : executed;
        }
        u32 fences = 0;
        for (std::size_t index = 0; index < flow.reachable; ++index) {
            const Message& message = flow.messages[index];
            const Step& step = *message.step;
            const bool is_read = step.action == Action::Read;
            const std::span<const Span> near = step.local;
            const auto far = message.receive ? std::span(script_.steps[*message.receive].local)
                                             : std::span(&step.remote, 1);
            const Ended* witness = is_read ? &message.end : message.received;
            const bool seen = witness != nullptr && witness->completion != nullptr;
            fences += step.fence ? 1 : 0;
            transfers.push_back(
                {.step = message.end.step,
                 .flow = qp_ * kEnds + node,
                 .fences = fences,
                 .is_read = is_read,
                 .is_inline = step.inline_data,
                 .certain = index < (is_read ? flow.succeeded : executed),
                 .bytes = message.obstacles.intact_bytes,
                 .from = is_read ? far : near,
                 .to = is_read ? near : far,
                 .sightings = seen ? std::span(witness->completion->memory) : std::span<const Sighting>()});
        }
    }

  private:
    /// Sends take the peer's receives in order.
    void match(u32 node) {
        const EndHistory& peer = ends_[peer_of(node)];
        Flow& flow = flows_[node];
        std::size_t sends = 0;
        for (const Ended& request : ends_[node].requests) {
            Message message{.end = request, .step = &script_.steps[request.step]};
            if (message.step->action == Action::Send) {
                if (sends < peer.receives.size()) {
                    message.received = &peer.receives[sends];
                    message.receive = message.received->step;
                } else if (sends - peer.receives.size() < peer.waiting_receives->size()) {
                    message.receive = (*peer.waiting_receives)[sends - peer.receives.size()];
                }
                ++sends;
            }
            message.obstacles = obstacles_of(script_, request.step, message.receive, given_.deregistered);
            flow.succeeded += request.status == Status::Success ? 1 : 0;
            flow.messages.push_back(message);
        }
    }

    void bound(u32 node) {
        Flow& flow = flows_[node];
        const u32 stopped_at = std::min(ends_[0].stopped_at, ends_[1].stopped_at);
        bool read_is_open = false;
        for (const Message& message : flow.messages) {
            if (message.end.step >= stopped_at || (message.step->fence && read_is_open)) {
                return;
            }
            ++flow.reachable;
            const Status status = message.end.status;
            const bool is_read = message.step->action == Action::Read;
            // A Read can be refused after later requests ran, and a stray copy of a Send can still land.
            const bool turned_down = (is_refusal(status) && !is_read) ||
                                     (status == Status::RnrRetryExceeded && !given_.frames_disturbed);
            if (message.obstacles.blocks || turned_down ||
                message.receive.value_or(0) > ends_[peer_of(node)].stopped_at) {
                return;
            }
            ++flow.passable;
            read_is_open = read_is_open || (is_read && status != Status::Success);
        }
    }

    [[nodiscard]] bool stopped_by_others(u32 node) const {
        return ends_[node].stopped_at != kNever || refusals_[node].any();
    }

    /// Whether retries can run out on a live peer depends on time, so only the script can say that they do.
    [[nodiscard]] static bool may_time_out(const Message& message) {
        return message.step->expected.statuses[raw(Status::RetryExceeded)];
    }

    /// Whether the end failed for a reason that the peer's requests did not give it.
    [[nodiscard]] bool failed_by_itself(u32 node) const {
        const Status failure = flows_[node].failure();
        return ends_[node].stopped_at != kNever ||
               (failure == Status::RetryExceeded ? may_time_out(*flows_[node].failed())
                                                 : failure != Status::Success && failure != Status::Flushed);
    }

    /// For a request whose predecessors succeeded.
    [[nodiscard]] Statuses legal_statuses(u32 node, std::size_t index) const {
        const Flow& flow = flows_[node];
        const Message& message = flow.messages[index];
        if (message.end.step >= ends_[node].stopped_at) {
            return only(Status::Flushed);
        }
        const u32 peer = peer_of(node);
        const bool reached = index < flow.reachable;
        Statuses legal = message.obstacles.errors & (reached ? ~Statuses() : only(Status::LocalProtection));
        // Only a barrier makes sure that the chip knows of a receive.
        const bool may_be_unready =
            message.step->action == Action::Send && message.receive.value_or(kNever) >= given_.first_step;
        legal[raw(Status::RnrRetryExceeded)] = reached && may_be_unready && !given_.endless_rnr_retries;
        legal[raw(Status::Success)] = index < flow.passable && !message.obstacles.doomed;
        legal[raw(Status::Flushed)] = stopped_by_others(node);
        legal[raw(Status::RetryExceeded)] = may_time_out(message) || failed_by_itself(peer) ||
                                            (refusals_[peer].any() && given_.frames_disturbed);
        return legal;
    }

    void check_requests(u32 node) {
        const Flow& flow = flows_[node];
        for (std::size_t index = 0; index <= flow.succeeded && index < flow.messages.size(); ++index) {
            const Message& message = flow.messages[index];
            const Status status = message.end.status;
            if (!check_status(message.end, legal_statuses(node, index))) {
                return;
            }
            if (status == Status::Success && message.step->action == Action::Read) {
                check_length(message.end, message);
            }
            if (status == Status::Success && message.receive &&
                (message.received == nullptr || message.received->status != Status::Success)) {
                report("send succeeded without its receive: " + script_.describe(message.end.step));
            }
            const u32 peer = peer_of(node);
            if (is_refusal(status) && refusals_[peer].none() && !failed_by_itself(peer)) {
                report(fmt::format("responder reported no error: {} ended with {}",
                                   script_.describe(message.end.step), name_of(status)));
            }
        }
    }

    void check_receives(u32 node) {
        const EndHistory& end = ends_[node];
        const Flow& flow = flows_[peer_of(node)];
        std::size_t index = 0;
        for (const Ended& receive : end.receives) {
            for (; index < flow.reachable && flow.messages[index].received != &receive; ++index) {
            }
            Statuses legal = in_error(node) ? only(Status::Flushed) : Statuses();
            if (index < flow.reachable) {
                const Statuses& naks = flow.messages[index].obstacles.errors;
                legal[raw(Status::Success)] = index < flow.passable;
                legal[raw(Status::LocalLength)] = naks[raw(Status::RemoteInvalidRequest)];
                legal[raw(Status::LocalProtection)] = naks[raw(Status::RemoteOperation)];
            }
            if (!check_status(receive, legal)) {
                return;
            }
            if (receive.status == Status::Success) {
                check_length(receive, flow.messages[index]);
            }
        }
        if (in_error(node) && !end.waiting_receives->empty()) {
            report("missing flush: " + script_.describe(end.waiting_receives->front()));
        }
    }

    void check_events(u32 node) {
        const Flow& flow = flows_[peer_of(node)];
        bool first = true;
        for (const AsyncEvent event : ends_[node].events) {
            bool has_cause = false;
            for (std::size_t index = 0; index < flow.reachable; ++index) {
                const Message& message = flow.messages[index];
                // A Read that has succeeded can still be asked for again.
                const bool open = index >= flow.succeeded || message.step->action == Action::Read;
                has_cause = has_cause || (open && message.step->action != Action::Send &&
                                          message.obstacles.errors[raw(nak_for(event))]);
            }
            if (!has_cause || !first) {
                report(fmt::format("event without a cause: {} on QP {} of node {}", name_of(event),
                                   script_.connections[qp_].name, node));
            }
            first = false;
        }
    }

    bool check_status(const Ended& end, const Statuses& legal) {
        if (!legal[raw(end.status)]) {
            report(fmt::format("illegal status: {} ended with {}; the reference allows {}",
                               script_.describe(end.step), name_of(end.status), names_of(legal)));
        }
        return legal[raw(end.status)];
    }

    /// Verbs define the byte count only for Reads and receives.
    void check_length(const Ended& end, const Message& message) {
        if (end.completion != nullptr && end.completion->bytes != message.step->bytes()) {
            report(fmt::format("wrong byte count: {} reported {}, not {}", script_.describe(end.step),
                               end.completion->bytes, message.step->bytes()));
        }
    }

    void report(std::string text) { findings_.push_back({.text = std::move(text)}); }

    const Circumstances& given_;
    const Script& script_;
    u32 qp_;
    const std::array<EndHistory, kEnds>& ends_;
    Findings& findings_;
    std::array<Flow, kEnds> flows_;
    std::array<Statuses, kEnds> refusals_;
};

}  // namespace

std::array<bool, kEnds> judge_connection(const Circumstances& circumstances, u32 qp,
                                         const std::array<EndHistory, kEnds>& ends,
                                         std::vector<Transfer>& transfers, Findings& findings) {
    Judge judge(circumstances, qp, ends, findings);
    for (u32 node = 0; node < kEnds; ++node) {
        judge.check(node);
        judge.add_transfers(node, transfers);
    }
    return {judge.in_error(0), judge.in_error(1)};
}

}  // namespace stormsim::script
