#pragma once

#include <string>
#include <vector>

#include "testbenches/workload/workload_state.h"

namespace stormsim {

/// The receive queues of a node that gets Sends. It checks each Send and posts another receive.
class Receiver {
  public:
    Receiver(WorkloadState& state, u32 node);

    /// Also posts the QP's first receives.
    void add_qp(QpNumber number);
    void complete(const Completion& completion);

    [[nodiscard]] bool finished() const { return remaining_ == 0; }
    [[nodiscard]] std::string waiting() const;

  private:
    struct Qp {
        QpNumber number{};
        MessagePlan::Cursor posted;
        MessagePlan::Cursor completed;
    };

    void refill(u32 index);

    WorkloadState& state_;
    u32 node_;
    Buffers& buffers_;
    Verbs& verbs_;
    std::vector<Qp> qps_;
    u64 remaining_;
};

}  // namespace stormsim
