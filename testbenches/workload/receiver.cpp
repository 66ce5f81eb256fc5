#include "testbenches/workload/receiver.h"

#include <fmt/core.h>

namespace stormsim {

Receiver::Receiver(const WorkloadState& state)
    : state_(state),
      verbs_(state.environment.verbs(kNode)),
      completions_(verbs_, state.config.notification),
      remaining_(state.config.op == Operation::Send ? state.plan.messages() : 0) {}

void Receiver::add_qp(QpNumber number) {
    qps_.push_back({.number = number});
    if (state_.config.op == Operation::Send) {
        refill(static_cast<u32>(qps_.size() - 1));
    }
}

void Receiver::run() {
    while (!finished() && !state_.ledger.broken()) {
        completions_.serve(kForever, [this](const Completion& completion) { complete(completion); });
    }
}

std::string Receiver::waiting() const {
    return fmt::format("node 1: the workload waits for {} more receive completions", remaining_);
}

void Receiver::refill(u32 index) {
    Qp& qp = qps_[index];
    const u64 wanted = lesser(qp.completed.passed + receive_depth(state_.config), state_.plan.quota(index));
    while (qp.posted.passed < wanted) {
        const MessagePlan::Message message = state_.plan.next(index, qp.posted);
        Buffers::Sges sges;
        const ReceiveRequest request{
            message.index, Buffers::cut(state_.buffers.destination, message.destination, message.bytes,
                                        state_.config.sges, sges)};
        if (!verbs_.post_recv(qp.number, {&request, 1}).ok()) {
            throw VerbsError(fmt::format("the driver refused the receive for message {}", message.index));
        }
    }
}

void Receiver::complete(const Completion& completion) {
    const auto index = static_cast<u32>(completion.id % qps_.size());
    Qp& qp = qps_[index];
    if (completion.qp != qp.number || qp.completed.passed == qp.posted.passed ||
        completion.id != state_.plan.index(index, qp.completed.passed)) {
        state_.ledger.completed_out_of_order(kNode, completion);
        return;
    }
    const MessagePlan::Message message = state_.plan.next(index, qp.completed);
    state_.environment.made_progress();
    if (completion.status != Status::Success) {
        state_.ledger.completed_in_error(kNode, completion);
        return;
    }
    if (!state_.buffers.verify(message) || completion.bytes != message.bytes) {
        state_.ledger.arrived_damaged(message);
    }
    refill(index);
    --remaining_;
}

}  // namespace stormsim
