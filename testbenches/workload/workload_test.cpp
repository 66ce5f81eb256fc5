#include "testbenches/workload/workload.h"

#include <gmock/gmock.h>

#include <deque>
#include <map>

namespace stormsim {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

/// A network that carries one request each microsecond, and misbehaves on request. Both nodes share one
/// memory. The requester's waits move time on, and the receiver runs afterwards.
class IdealNetwork final : public Environment, public Verbs {
  public:
    enum class Fault : u8 { None, FlipBit, DropPayload, OldPayload, PlaceTwice, CompleteTwice, Skip, Fail };

    explicit IdealNetwork(Fault fault = Fault::None, u64 victim = 40) : fault_(fault), victim_(victim) {}

    WorkloadReport run(const WorkloadConfig& config) {
        Workload workload(*this, config, 1);
        workload.set_up();
        workload.run_requester();
        receiving_ = true;
        workload.run_receiver();
        EXPECT_TRUE(workload.finished());
        return workload.report();
    }

    Verbs& verbs(u32 /*node*/) override { return *this; }
    AddressSpace& memory(u32 /*node*/) override { return space_; }
    [[nodiscard]] ConnectionSettings connection(u32 /*node*/, QpNumber /*qp*/,
                                                QpNumber /*peer*/) const override {
        return {};
    }
    [[nodiscard]] Duration now() const override { return time_; }
    [[nodiscard]] Bytes payload_posted(u32 /*node*/) const override { return {}; }
    void made_progress() override { most_frames = std::max(most_frames, memory_.frames_in_use()); }
    void window_opened() override { opened = time_; }
    void window_closed(bool /*from_first_post*/) override { closed = time_; }

    [[nodiscard]] Route route_to(QpNumber /*qp*/) const override { return {}; }
    PdNumber allocate_pd() override { return {}; }
    Key register_region(PdNumber /*pd*/, VirtualAddress /*address*/, u64 /*bytes*/,
                        Access /*access*/) override {
        return {};
    }
    void deregister_region(Key /*key*/) override {}
    CqNumber create_cq(u32 /*entries*/) override { return {}; }
    void destroy_cq(CqNumber /*cq*/) override {}
    QpNumber create_qp(const QpAttributes& /*attributes*/) override { return QpNumber{qps_++}; }
    void connect_qp(QpNumber /*qp*/, const ConnectionSettings& /*settings*/) override {}
    void move_to_error(QpNumber /*qp*/) override {}
    void destroy_qp(QpNumber /*qp*/) override {}
    void req_notify_cq(CqNumber /*cq*/, bool /*solicited_only*/) override {}
    std::optional<CqNumber> wait_for_cq_event(Duration timeout) override { return wait_for_cqe(timeout); }
    std::optional<AsyncReport> wait_for_async_event(Duration /*timeout*/) override { return std::nullopt; }

    PostResult post_send(QpNumber qp, std::span<const SendRequest> requests) override {
        sends_.push_back({qp, requests[0], {requests[0].sges.begin(), requests[0].sges.end()}});
        return {1};
    }
    PostResult post_recv(QpNumber qp, std::span<const ReceiveRequest> requests) override {
        receives_.push_back({qp, {.id = requests[0].id}, {requests[0].sges.begin(), requests[0].sges.end()}});
        return {1};
    }

    std::optional<CqNumber> wait_for_cqe(Duration timeout) override {
        while (timeout > 0ns && completions_[receiving_].empty()) {
            if (sends_.empty()) {
                throw std::logic_error("the workload waits for nothing");
            }
            carry(sends_.front());
            sends_.pop_front();
        }
        return completions_[receiving_].empty() ? std::nullopt : std::optional(CqNumber{});
    }

    u32 poll_cq(CqNumber /*cq*/, std::span<Completion> room) override {
        u32 count = 0;
        for (auto& queue = completions_[receiving_]; count < room.size() && !queue.empty();
             queue.pop_front()) {
            room[count++] = queue.front();
        }
        return count;
    }

    u64 most_frames = 0;
    Duration opened{};
    Duration closed{};

  private:
    struct Posted {
        QpNumber qp;
        SendRequest request;
        std::vector<Sge> sges;
    };

    void carry(const Posted& posted) {
        const SendRequest& request = posted.request;
        const Fault fault = request.id == victim_ ? fault_ : Fault::None;
        time_ += 1us;
        if (fault == Fault::Fail || failed_) {
            completions_[0].push_back(
                {request.id, posted.qp, failed_ ? Status::Flushed : Status::RetryExceeded});
            failed_ = true;
            return;
        }

        std::vector<u8> payload;
        for (const Sge& sge : posted.sges) {
            payload.resize(payload.size() + sge.bytes);
            space_.read(sge.address, std::span(payload).last(sge.bytes));
        }
        VirtualAddress destination = request.remote_address;
        if (request.opcode == SendOpcode::Read) {
            space_.read(request.remote_address, payload);
            destination = posted.sges[0].address;
        } else if (request.opcode == SendOpcode::Send) {
            const Posted& receive = receives_.at(request.id);
            destination = receive.sges[0].address;
            completions_[1].push_back(
                {.id = receive.request.id, .qp = receive.qp, .bytes = static_cast<u32>(payload.size())});
        }
        if (fault == Fault::FlipBit) {
            payload.back() ^= 1U;
        }
        std::vector<u8>& previous = last_payload_[destination];
        for (int copy = fault == Fault::DropPayload  ? 0
                        : fault == Fault::PlaceTwice ? 2
                                                     : 1;
             copy > 0; --copy) {
            place(destination, fault == Fault::OldPayload ? previous : payload);
        }
        previous = payload;
        const int completions = !request.signalled || fault == Fault::Skip ? 0
                                : fault == Fault::CompleteTwice            ? 2
                                                                           : 1;
        completions_[0].insert(completions_[0].end(), completions, {request.id, posted.qp});
    }

    void place(VirtualAddress address, std::span<const u8> bytes) {
        while (!bytes.empty()) {
            const u64 step = lesser(bytes.size(), 4096 - raw(address) % 4096);
            ASSERT_TRUE(memory_.write(space_.translate(address), bytes.first(step)));
            address = address + step;
            bytes = bytes.subspan(step);
        }
    }

    Fault fault_;
    u64 victim_;
    SparseMemory memory_;
    AddressSpace space_{memory_, 4096};
    Duration time_{};
    u32 qps_ = 0;
    bool receiving_ = false;
    bool failed_ = false;
    std::deque<Posted> sends_;
    std::deque<Posted> receives_;
    std::array<std::deque<Completion>, 2> completions_;
    std::map<VirtualAddress, std::vector<u8>> last_payload_;
};

using Fault = IdealNetwork::Fault;

TEST(Workload, MeasuresTheWindowAfterTheWarmup) {
    IdealNetwork network;
    const WorkloadReport report = network.run({.size = 10'000_B, .qps = 3, .depth = 2, .sges = 3});
    EXPECT_THAT(report.failures, IsEmpty());
    EXPECT_THAT(report.warnings, IsEmpty());
    EXPECT_EQ(report.counts.messages, 1000);
    EXPECT_EQ(report.counts.payload_bytes, 10'000'000_B);
    EXPECT_EQ(network.opened, 100us);
    EXPECT_EQ(network.closed, 1000us);
    EXPECT_DOUBLE_EQ(report.rates.value_or(Rates{}).goodput_gbps, 80);
    EXPECT_DOUBLE_EQ(report.rates.value_or(Rates{}).message_rate_mpps, 1);
    EXPECT_EQ(report.latency.value_or(Latency{}).p50, 6us);  // Little's law
    EXPECT_LE(network.most_frames, 3);
}

TEST(Workload, CountsCompletionsWhenMessagesAreEmpty) {
    const WorkloadReport report = IdealNetwork().run({.size = 0_B, .signal_interval = 8});
    EXPECT_EQ(report.counts.completions[raw(Status::Success)], 1000);
    EXPECT_EQ(report.rates.value_or(Rates{}).goodput_gbps, 0);
    EXPECT_DOUBLE_EQ(report.rates.value_or(Rates{}).message_rate_mpps, 1);
}

TEST(Workload, ShortRunWarnsAndStillHasTrueRates) {
    for (const u64 messages : {1, 2, 10}) {
        const WorkloadReport report = IdealNetwork().run({.size = 125_B, .messages = messages});
        EXPECT_THAT(report.warnings, Contains(HasSubstr("too short")));
        EXPECT_DOUBLE_EQ(report.rates.value_or(Rates{}).goodput_gbps, 1);
    }
}

TEST(Workload, WrongBytesAreCaughtForEveryOperationSignalledOrNot) {
    for (const Operation op : {Operation::Write, Operation::Read, Operation::Send}) {
        const WorkloadConfig config{
            .op = op, .size = 5000_B, .messages = 99, .signal_interval = 4, .receive_depth = 99};
        EXPECT_THAT(IdealNetwork().run(config).failures, IsEmpty());
        for (const Fault fault : {Fault::FlipBit, Fault::DropPayload, Fault::OldPayload}) {
            const WorkloadReport report = IdealNetwork(fault).run(config);
            EXPECT_EQ(report.counts.data_errors, 1);
            EXPECT_THAT(report.failures, Contains(HasSubstr("message 40,")));
            EXPECT_FALSE(report.rates);
        }
        EXPECT_THAT(IdealNetwork(Fault::PlaceTwice).run(config).failures,
                    Contains("500000 bytes were written to the destination, but the messages hold 495000"));
    }
}

TEST(Workload, RepeatedOrSkippedCompletionIsAnOrderError) {
    for (const Fault fault : {Fault::CompleteTwice, Fault::Skip}) {
        const WorkloadReport report = IdealNetwork(fault).run({.size = 64_B});
        EXPECT_EQ(report.counts.order_errors, 1);
        EXPECT_FALSE(report.rates);
    }
}

TEST(Workload, ErrorCompletionStopsPostingAndCollectsTheFlushes) {
    const WorkloadReport report = IdealNetwork(Fault::Fail, 42).run({.size = 64_B, .signal_interval = 4});
    EXPECT_EQ(report.counts.messages, 42);
    EXPECT_EQ(report.counts.completions[raw(Status::RetryExceeded)], 1);
    EXPECT_EQ(report.counts.completions[raw(Status::Flushed)], 13);  // 40 + 16 were posted
    EXPECT_EQ(report.counts.order_errors, 0);
    EXPECT_THAT(report.failures, testing::ElementsAre(HasSubstr("retry_exceeded")));
    EXPECT_FALSE(report.rates);
    EXPECT_FALSE(report.latency);
}

TEST(LatencyHistogram, PercentilesAreWithinATenthOfAPercent) {
    for (const Duration unit : {Duration(1), Duration(777), Duration(1us), Duration(1s)}) {
        LatencyHistogram histogram;
        for (int i = 1000; i > 0; --i) {
            histogram.add(unit * i);
        }
        EXPECT_NEAR(in_seconds(histogram.percentile(50)) / in_seconds(unit), 500, 0.25);
        EXPECT_NEAR(in_seconds(histogram.percentile(99)) / in_seconds(unit), 990, 0.5);
        EXPECT_EQ(histogram.max(), unit * 1000);
    }
}

}  // namespace
}  // namespace stormsim
