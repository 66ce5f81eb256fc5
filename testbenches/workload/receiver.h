#pragma once

#include <string>
#include <vector>

#include "testbenches/workload/completion_source.h"
#include "testbenches/workload/workload_state.h"

namespace stormsim {

/// The software of node 1. It checks each Send and posts another receive; other operations leave it idle.
class Receiver {
  public:
    static constexpr u32 kNode = 1;

    explicit Receiver(const WorkloadState& state);

    CompletionSource& completions() { return completions_; }
    /// Also posts the QP's first receives.
    void add_qp(QpNumber number);

    void run();

    [[nodiscard]] bool finished() const { return remaining_ == 0; }
    [[nodiscard]] std::string waiting() const;

  private:
    struct Qp {
        QpNumber number{};
        MessagePlan::Cursor posted;
        MessagePlan::Cursor completed;
    };

    void refill(u32 index);
    void complete(const Completion& completion);

    WorkloadState state_;
    Verbs& verbs_;
    CompletionSource completions_;
    std::vector<Qp> qps_;
    u64 remaining_;
};

}  // namespace stormsim
