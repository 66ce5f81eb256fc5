#include "testbenches/workload/workload_state.h"

namespace stormsim {

WorkloadState::WorkloadState(Environment& system, const WorkloadPlan& whole_plan,
                             RequestObserver* request_observer)
    : environment(system),
      plan(whole_plan),
      config(whole_plan.config),
      observer(request_observer),
      meter(system, whole_plan),
      rally(config.ping_pong ? std::make_unique<Rally>(system, whole_plan) : nullptr) {
    for (u32 node = 0; node < plan.flows.size(); ++node) {
        for (const Operation operation : kAllOperations) {
            if (const std::optional<MessagePlan>& messages = plan.flows[node].operations[raw(operation)]) {
                std::unique_ptr<Buffers>& place = buffers[node][raw(operation)];
                place = std::make_unique<Buffers>(environment, *messages, node, operation, plan.seed);
                place->destination.memory.watch(
                    place->destination.address,
                    [this, &watched = *place](u64 bytes) { landed(watched, bytes); });
            }
        }
        if (is_open_loop(config)) {
            arrivals[node] = std::make_unique<ArrivalProcess>(plan, node);
        }
    }
}

void WorkloadState::check(Buffers& place, const MessagePlan::Message& message) {
    if (!place.verify(message)) {
        ledger.arrived_damaged(place.poster, place.operation, message);
    }
}

void WorkloadState::check_once_landed(Buffers& place, const MessagePlan::Message& message) {
    const u32 node = place.destination.node;
    (environment.places_late(node) ? late_[node][message.index % config.qps] : landings_[node])
        .push_back({&place, message, environment.payload_posted(node)});
    check_landed(node);
}

void WorkloadState::landed(const Buffers& place, u64 bytes) {
    const u32 node = place.destination.node;
    landed_[node] += bytes;
    meter.bytes_arrived(place.poster, bytes);
    check_landed(node);
    if (rally && place.operation == Operation::Write) {
        rally->bytes_landed(node, bytes);
    }
}

void WorkloadState::check_landed(u32 node) {
    for (std::deque<Landing>& due = landings_[node];
         !due.empty() && due.front().posted <= Bytes(landed_[node]); due.pop_front()) {
        check(*due.front().place, due.front().message);
    }
    for (auto qp = late_[node].begin(); qp != late_[node].end();) {
        std::deque<Landing>& due = qp->second;
        for (; !due.empty() && due.front().place->has_last_byte(due.front().message); due.pop_front()) {
            check(*due.front().place, due.front().message);
        }
        qp = due.empty() ? late_[node].erase(qp) : std::next(qp);
    }
}

}  // namespace stormsim
