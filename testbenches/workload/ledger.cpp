#include "testbenches/workload/ledger.h"

#include <fmt/core.h>

namespace stormsim {

void Ledger::completed_in_error(u32 node, const Completion& completion) {
    const bool first_of_status = counts_.completions[raw(completion.status)]++ == 0;
    // Flushes are the consequence of another failure, if there has been one.
    if (first_of_status && (completion.status != Status::Flushed || !broken())) {
        failures_.push_back(fmt::format("node {}: message {} on QP {} completed with {}", node, completion.id,
                                        raw(completion.qp), name_of(completion.status)));
    }
    failed_completions_ = true;
}

void Ledger::completed_out_of_order(u32 node, const Completion& completion) {
    if (counts_.order_errors++ == 0) {
        failures_.push_back(fmt::format("node {}: QP {} gave a completion twice or out of order (id {}, {})",
                                        node, raw(completion.qp), completion.id, name_of(completion.status)));
    }
}

void Ledger::arrived_damaged(u32 poster, Operation operation, const MessagePlan::Message& message) {
    if (counts_.data_errors++ == 0) {
        failures_.push_back(
            fmt::format("node {}: {} message {}, of {} bytes, differs from its source at the destination",
                        poster, kOperationKeys[raw(operation)], message.index, message.bytes));
    }
}

}  // namespace stormsim
