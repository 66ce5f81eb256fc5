#include "testbenches/script/hearing.h"

#include <fmt/core.h>

namespace stormsim::script {

Hearing::Hearing(const Circumstances& circumstances, u32 connection,
                 const std::array<EndHistory, kEnds>& histories, Findings& found)
    : given(circumstances), script(circumstances.script), qp(connection), ends(histories), findings(found) {
    match(0);
    match(1);
}

/// Sends take the peer's receives in order.
void Hearing::match(u32 node) {
    const EndHistory& peer = ends[peer_of(node)];
    Flow& flow = flows[node];
    std::size_t sends = 0;
    for (const Ended& request : ends[node].requests) {
        Message message{.end = request, .step = &script.steps[request.step]};
        if (message.step->action == Action::Send) {
            if (sends < peer.receives.size()) {
                message.received = &peer.receives[sends];
                message.receive = message.received->step;
            } else if (sends - peer.receives.size() < peer.waiting_receives->size()) {
                message.receive = (*peer.waiting_receives)[sends - peer.receives.size()];
            }
            ++sends;
        }
        message.obstacles = obstacles_of(given, request.step, message.receive);
        flow.succeeded += request.status == Status::Success ? 1 : 0;
        flow.messages.push_back(message);
    }
}

std::size_t Hearing::received(u32 node) const {
    std::size_t count = 0;
    for (std::size_t index = 0; index < flows[node].passable; ++index) {
        const Ended* receive = flows[node].messages[index].received;
        count = receive != nullptr && receive->status == Status::Success ? index + 1 : count;
    }
    return count;
}

void Hearing::add_transfers(u32 node, std::size_t executed, std::vector<Transfer>& transfers) const {
    const Flow& flow = flows[node];
    u32 fences = 0;
    for (std::size_t index = 0; index < flow.reachable; ++index) {
        const Message& message = flow.messages[index];
        const Step& step = *message.step;
        const bool is_read = step.action == Action::Read;
        const std::span<const Span> near = step.local;
        const auto far =
            message.receive ? std::span(script.steps[*message.receive].local) : std::span(&step.remote, 1);
        const Ended* witness = is_read ? &message.end : message.received;
        const bool seen = witness != nullptr && witness->completion != nullptr;
        fences += step.fence ? 1 : 0;
        transfers.push_back(
            {.step = message.end.step,
             .flow = qp * kEnds + node,
             .fences = fences,
             .is_read = is_read,
             .is_inline = step.inline_data,
             .certain = index < (is_read || !step.moves_data() ? flow.succeeded : executed),
             .bytes = message.obstacles.intact_bytes,
             .from = is_read ? far : near,
             .to = is_read ? near : far,
             .sightings = seen ? std::span(witness->completion->memory) : std::span<const Sighting>()});
    }
}

void Hearing::check_receives(u32 node, const Statuses& excuse) {
    const EndHistory& end = ends[node];
    const Flow& flow = flows[peer_of(node)];
    std::size_t index = 0;
    for (const Ended& receive : end.receives) {
        for (; index < flow.reachable && flow.messages[index].received != &receive; ++index) {
        }
        Statuses legal = excuse;
        if (index < flow.reachable) {
            const Statuses& naks = flow.messages[index].obstacles.errors;
            legal[raw(Status::Success)] = index < flow.passable;
            legal[raw(Status::LocalLength)] = naks[raw(Status::RemoteInvalidRequest)];
            legal[raw(Status::LocalProtection)] = naks[raw(Status::RemoteOperation)];
            legal[raw(Status::MemoryManagement)] = naks[raw(Status::MemoryManagement)];
        }
        if (!check_status(receive, legal)) {
            return;
        }
        if (receive.status == Status::Success) {
            check_length(receive, flow.messages[index]);
            if (receive.completion->invalidated != flow.messages[index].step->term) {
                report("wrong invalidated key: " + script.describe(receive.step));
            }
        }
    }
    if (excuse.any() && !script.connections[qp].ends[node].srq && !end.waiting_receives->empty()) {
        report("missing flush: " + script.describe(end.waiting_receives->front()));
    }
}

bool Hearing::check_status(const Ended& end, const Statuses& legal) {
    if (!legal[raw(end.status)]) {
        report(fmt::format("illegal status: {} ended with {}; the reference allows {}",
                           script.describe(end.step), name_of(end.status), names_of(legal)));
    }
    return legal[raw(end.status)];
}

/// Verbs define the byte count only for Reads and receives.
void Hearing::check_length(const Ended& end, const Message& message) {
    if (end.completion != nullptr && end.completion->bytes != message.step->bytes()) {
        report(fmt::format("wrong byte count: {} reported {}, not {}", script.describe(end.step),
                           end.completion->bytes, message.step->bytes()));
    }
}

void Hearing::report_event(u32 node, AsyncEvent event) {
    report(fmt::format("event without a cause: {} on QP {} of node {}", name_of(event),
                       script.connections[qp].name, node));
}

}  // namespace stormsim::script
