#pragma once

#include <deque>
#include <string>
#include <vector>

#include "testbenches/workload/completion_source.h"
#include "testbenches/workload/latency_histogram.h"
#include "testbenches/workload/workload_state.h"

namespace stormsim {

/// The software of node 0. It keeps each QP filled until that QP has posted its quota.
class Requester {
  public:
    static constexpr u32 kNode = 0;

    explicit Requester(const WorkloadState& state);

    CompletionSource& completions() { return completions_; }
    void add_qp(QpNumber number) { qps_.push_back({.number = number}); }

    void run();
    /// Checks the completed Writes whose bytes should have landed by now.
    void check_landed();

    [[nodiscard]] bool finished() const { return finished_; }
    [[nodiscard]] const LatencyHistogram& latencies() const { return latencies_; }
    /// The shortest latency, warm-up included.
    [[nodiscard]] Duration round_trip() const { return round_trip_; }
    [[nodiscard]] std::string waiting() const;

  private:
    /// Posts between two looks at the CQs.
    static constexpr u32 kBatch = 16;

    struct Qp {
        QpNumber number{};
        MessagePlan::Cursor posted;
        MessagePlan::Cursor completed;
        bool ready = false;
        bool failed = false;
    };

    /// A Write's completion promises only that its bytes are on their way to the destination's memory.
    struct Landing {
        MessagePlan::Message message;
        Bytes posted;  ///< All payload under way or landed at the destination when it completed
    };

    void check(const MessagePlan::Message& message);
    void offer(u32 index);
    void post(u32 index);
    bool serve(Duration timeout);
    void complete(const Completion& completion);
    void succeed(u32 index);
    void flush();

    /// The first message of the QP, from `sequence` on, that asks for a completion.
    [[nodiscard]] u64 next_signalled(u32 index, u64 sequence) const;
    Duration& post_time(u32 index, u64 sequence);

    WorkloadState state_;
    Verbs& verbs_;
    CompletionSource completions_;
    std::vector<Qp> qps_;
    std::deque<u32> ready_;  ///< QPs with room and something left to post
    std::deque<Landing> landing_;
    std::vector<Duration> post_times_;
    LatencyHistogram latencies_;
    Duration round_trip_ = Duration::max();
    u64 awaited_ = 0;  ///< Signalled requests outstanding
    bool finished_ = false;
};

}  // namespace stormsim
