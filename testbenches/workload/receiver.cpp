#include "testbenches/workload/receiver.h"

#include <fmt/core.h>

namespace stormsim {

Receiver::Receiver(WorkloadState& state, u32 node)
    : state_(state),
      node_(node),
      buffers_(*state.buffers[1 - node][raw(Operation::Send)]),
      verbs_(state.environment.verbs(node)),
      remaining_(buffers_.plan.volume().messages) {}

void Receiver::add_qp(QpNumber number) {
    qps_.push_back({.number = number});
    refill(static_cast<u32>(qps_.size() - 1));
}

std::string Receiver::waiting() const {
    return fmt::format("node {}: the workload waits for {} more receive completions", node_, remaining_);
}

void Receiver::refill(u32 index) {
    Qp& qp = qps_[index];
    const u64 wanted = lesser(qp.completed.passed + receive_depth(state_.config), buffers_.plan.quota(index));
    while (qp.posted.passed < wanted) {
        const MessagePlan::Message message = buffers_.plan.next(index, qp.posted);
        Buffers::Sges sges;
        const ReceiveRequest request{message.index, Buffers::cut(buffers_.destination, message.destination,
                                                                 message, state_.config.sges, sges)};
        if (!verbs_.post_recv(qp.number, {&request, 1}).ok()) {
            throw VerbsError(fmt::format("the driver refused the receive for message {}", message.index));
        }
        state_.environment.receive_posted(node_, qp.number);
    }
}

void Receiver::complete(const Completion& completion) {
    const auto index = static_cast<u32>(completion.id % qps_.size());
    Qp& qp = qps_[index];
    if (completion.qp != qp.number || qp.completed.passed == qp.posted.passed ||
        completion.id != buffers_.plan.index(index, qp.completed.passed)) {
        state_.ledger.completed_out_of_order(node_, completion);
        return;
    }
    const MessagePlan::Message message = buffers_.plan.next(index, qp.completed);
    state_.environment.made_progress();
    if (completion.status != Status::Success) {
        state_.ledger.completed_in_error(node_, completion);
        return;
    }
    if (!buffers_.verify(message) || completion.bytes != message.bytes) {
        state_.ledger.arrived_damaged(buffers_.poster, Operation::Send, message);
    }
    if (state_.rally) {
        state_.rally->seen(node_);
    }
    refill(index);
    --remaining_;
}

}  // namespace stormsim
