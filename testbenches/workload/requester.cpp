#include "testbenches/workload/requester.h"

#include <fmt/core.h>

#include <algorithm>

namespace stormsim {

Requester::Requester(const WorkloadState& state)
    : state_(state),
      verbs_(state.environment.verbs(kNode)),
      completions_(verbs_, state.config.notification),
      post_times_(u64{state.config.qps} * state.config.depth) {}

void Requester::run() {
    state_.meter.start();
    for (u32 index = 0; index < qps_.size(); ++index) {
        offer(index);
    }
    while (!state_.ledger.broken() && (!ready_.empty() || awaited_ > 0)) {
        for (u32 posts = 0; posts < kBatch && !ready_.empty(); ++posts) {
            const u32 index = ready_.front();
            ready_.pop_front();
            post(index);
        }
        if (ready_.empty()) {
            serve(kForever);
        }
        while (serve(0ns)) {
        }
    }
    if (state_.ledger.broken()) {
        flush();
    }
    while (!landing_.empty()) {
        serve(1us);
    }
    finished_ = true;
}

void Requester::check_landed() {
    for (; !landing_.empty() && landing_.front().posted <= Bytes(state_.meter.bytes());
         landing_.pop_front()) {
        check(landing_.front().message);
    }
}

void Requester::check(const MessagePlan::Message& message) {
    if (!state_.buffers.verify(message)) {
        state_.ledger.arrived_damaged(message);
    }
}

std::string Requester::waiting() const {
    const auto is_busy = [](const Qp& qp) { return qp.completed.passed < qp.posted.passed; };
    const auto first = std::ranges::find_if(qps_, is_busy);
    if (first == qps_.end()) {
        return "node 0: the workload has no request outstanding";
    }
    return fmt::format(
        "node 0: the workload waits for completions on {} QPs, the first for message {} on QP {}",
        std::ranges::count_if(qps_, is_busy),
        state_.plan.index(static_cast<u32>(first - qps_.begin()), first->completed.passed),
        raw(first->number));
}

void Requester::offer(u32 index) {
    Qp& qp = qps_[index];
    if (!qp.ready && qp.posted.passed - qp.completed.passed < state_.config.depth &&
        qp.posted.passed < state_.plan.quota(index)) {
        qp.ready = true;
        ready_.push_back(index);
    }
}

void Requester::post(u32 index) {
    const WorkloadConfig& config = state_.config;
    Qp& qp = qps_[index];
    const u64 sequence = qp.posted.passed;
    const MessagePlan::Message message = state_.plan.next(index, qp.posted);
    const bool reads = config.op == Operation::Read;
    const Buffers::Buffer& local = reads ? state_.buffers.destination : state_.buffers.source;
    const Buffers::Buffer& remote = reads ? state_.buffers.source : state_.buffers.destination;

    Buffers::Sges sges;
    const SendRequest request{
        .id = message.index,
        .opcode = send_opcode(config.op),
        .sges = Buffers::cut(local, reads ? message.destination : message.source, message.bytes, config.sges,
                             sges),
        .remote_address = remote.address + (reads ? message.source : message.destination),
        .remote_key = remote.key,
        .signalled = next_signalled(index, sequence) == sequence,
        .inline_data = !reads && Bytes(message.bytes) <= config.inline_size};
    post_time(index, sequence) = state_.environment.now();
    if (state_.observer != nullptr) {
        state_.observer->posting({.node = NodeId{kNode},
                                  .qp = qp.number,
                                  .number = static_cast<u32>(sequence),
                                  .operation = config.op,
                                  .bytes = Bytes(message.bytes),
                                  .signalled = request.signalled,
                                  .measured = message.index >= state_.plan.warmup(),
                                  .created = state_.environment.now()});
    }
    awaited_ += request.signalled ? 1 : 0;
    if (!verbs_.post_send(qp.number, {&request, 1}).ok()) {
        throw VerbsError(fmt::format("the driver refused message {}", message.index));
    }
    qp.ready = false;
    offer(index);
}

bool Requester::serve(Duration timeout) {
    return completions_.serve(timeout, [this](const Completion& completion) { complete(completion); });
}

void Requester::complete(const Completion& completion) {
    const auto index = static_cast<u32>(completion.id % qps_.size());
    const u64 sequence = completion.id / qps_.size();
    Qp& qp = qps_[index];
    const u64 due = next_signalled(index, qp.completed.passed);
    const bool success = completion.status == Status::Success;
    if (completion.qp != qp.number || sequence < qp.completed.passed || sequence >= qp.posted.passed ||
        (success ? sequence != due || qp.failed : sequence > due)) {
        state_.ledger.completed_out_of_order(kNode, completion);
        return;
    }

    // The unsignalled requests before this one have succeeded, or they would have completed in error.
    const u64 successes = sequence - qp.completed.passed + (success ? 1 : 0);
    for (u64 i = 0; i < successes; ++i) {
        succeed(index);
    }
    if (!success) {
        state_.plan.next(index, qp.completed);
        qp.failed = true;
        state_.ledger.completed_in_error(kNode, completion);
    }
    awaited_ -= sequence == due ? 1 : 0;
    state_.meter.messages_completed(successes);
    if (qp.completed.passed == state_.plan.quota(index)) {
        state_.meter.qp_finished();
    }
    offer(index);
}

void Requester::succeed(u32 index) {
    MessagePlan::Cursor& cursor = qps_[index].completed;
    const Duration posted = post_time(index, cursor.passed);
    if (state_.observer != nullptr) {
        state_.observer->completed(NodeId{kNode}, qps_[index].number, static_cast<u32>(cursor.passed));
    }
    const MessagePlan::Message message = state_.plan.next(index, cursor);
    state_.ledger.request_succeeded(message);
    if (state_.config.op == Operation::Write) {
        landing_.push_back({message, state_.environment.payload_posted(1 - kNode)});
        check_landed();
    } else if (state_.config.op == Operation::Read) {
        check(message);
    }
    round_trip_ = std::min(round_trip_, state_.environment.now() - posted);
    if (message.index >= state_.plan.warmup()) {
        latencies_.add(state_.environment.now() - posted);
    }
}

/// Ends every outstanding request. Once the order is wrong, no completion can be counted on to come.
void Requester::flush() {
    const auto orderly = [this] { return state_.ledger.counts().order_errors == 0; };
    for (const Qp& qp : qps_) {
        if (orderly() && !qp.failed && qp.completed.passed < qp.posted.passed) {
            verbs_.move_to_error(qp.number);
            state_.environment.made_progress();
        }
    }
    while (serve(awaited_ > 0 && orderly() ? kForever : 0ns)) {
    }
}

u64 Requester::next_signalled(u32 index, u64 sequence) const {
    return lesser(round_up<u64>(sequence + 1, state_.config.signal_interval), state_.plan.quota(index)) - 1;
}

Duration& Requester::post_time(u32 index, u64 sequence) {
    return post_times_[u64{index} * state_.config.depth + sequence % state_.config.depth];
}

}  // namespace stormsim
