// `simulate` from end to end: what it measures, and every way in which a run can end.

#include "testbenches/system/simulation.h"

#include <gmock/gmock.h>

#include <fstream>

#include "models/base/input_error.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

RunOptions on_model() { return {.make_core = model_cores(CostTable::built_in())}; }

/// Model cores that call `hook` after each activation.
RunOptions with_hook(const std::function<void(const Activation&)>& hook) {
    struct HookedCore final : StormCore {
        ActivationCost run(const Activation& activation) override {
            const ActivationCost cost = core->run(activation);
            hook(activation);
            return cost;
        }
        std::unique_ptr<StormCore> core;
        std::function<void(const Activation&)> hook;
    };
    return {.make_core = [hook](NodeId node, StormId storm) {
        auto hooked = std::make_unique<HookedCore>();
        hooked->core = on_model().make_core(node, storm);
        hooked->hook = hook;
        return hooked;
    }};
}

RunResult passing(const SystemConfig& config, const RunOptions& options = on_model()) {
    RunResult result = simulate(config, options);
    EXPECT_EQ(result.status, RunStatus::Pass);
    EXPECT_THAT(result.failures, IsEmpty());
    EXPECT_THAT(result.waiting, IsEmpty());
    EXPECT_EQ(result.counts.messages, total_messages(config.workload));
    return result;
}

TEST(Simulate, LargeWritesReachTheRateThatFramingLeaves) {
    std::vector<Progress> reports;
    RunOptions options = on_model();
    options.progress = [&](const Progress& progress) { reports.push_back(progress); };
    const RunResult result = passing({.link = {.rate = 10_Gbps}, .workload = {.messages = 100}}, options);

    // Each of 64 packets adds 82 bytes on the wire, and the first has a RETH of 16.
    EXPECT_NEAR(result.rates.value_or(Rates{}).goodput_gbps, 10.0 * 65536 / (65536 + 64 * 82 + 16), 0.01);
    EXPECT_NEAR(in_nanoseconds(result.latency.value_or(Latency{}).p50), 16 * 70800 * 0.8, 2000);
    EXPECT_EQ(result.frames.data, 6400);
    EXPECT_EQ(result.nodes[1].dma.bytes_placed, 64_KiB * 90);
    EXPECT_EQ(result.bottleneck.value_or(Bottleneck{}).block, "link");
    EXPECT_THAT(result.warnings, IsEmpty());
    ASSERT_FALSE(reports.empty());
    EXPECT_GT(reports.back().fraction, 0.95);
}

TEST(Simulate, InterleavedQpsNeverExceedTheLink) {
    const RunResult result = passing({.workload = {.size = 16_KiB, .qps = 64}});
    EXPECT_LT(result.rates.value_or(Rates{}).goodput_gbps, 25.0 * 1024 / (1024 + 82));
}

TEST(Simulate, OneSmallMessageAtATimeIsLimitedByTheWorkload) {
    const RunResult result = passing({.workload = {.size = 64_B, .depth = 1, .messages = 200}});
    EXPECT_EQ(result.bottleneck.value_or(Bottleneck{}).block, "workload");
    const double microseconds = in_nanoseconds(result.latency.value_or(Latency{}).p50) / 1e3;
    EXPECT_NEAR(result.rates.value_or(Rates{}).message_rate_mpps * microseconds, 1, 0.05);
}

class EveryOperation : public testing::TestWithParam<Operation> {};

TEST_P(EveryOperation, EmptyMessagesHaveARate) {
    const RunResult result = passing({.workload = {.op = GetParam(), .size = 0_B, .messages = 200}});
    EXPECT_GT(result.rates.value_or(Rates{}).message_rate_mpps, 0);
}

TEST_P(EveryOperation, MixedSizesArriveWithEveryOptionOn) {
    const std::string file = testing::TempDir() + "simulation_sizes_" + std::to_string(raw(GetParam()));
    std::ofstream(file) << "0 5\n256 50\n5000 90\n100000 100\n";
    SystemConfig config{.workload = {.op = GetParam(),
                                     .size_cdf = file,
                                     .qps = 7,
                                     .sges = 3,
                                     .inline_size = 128_B,
                                     .signal_interval = 5,
                                     .cqs = 3,
                                     .notification = Notification::Interrupts}};
    config.nodes[0].host.page_size = 2_MiB;
    config.nodes[1].chip.hmc.descriptors = HmcDescriptors::Paged;
    EXPECT_GT(passing(config).nodes[0].pcie.interrupts, 0);
}

TEST_P(EveryOperation, SlowDestinationStillHasItsBytesAtCompletion) {
    SystemConfig config{.workload = {.op = GetParam(), .size = 8_KiB, .qps = 2, .messages = 200}};
    config.nodes[GetParam() == Operation::Read ? 0 : 1].chip.pcie = {
        .gen = 1, .lanes = 1, .read_latency = 10us};
    passing(config);
}

TEST_P(EveryOperation, LossCostsRetransmissionsAndNoMessage) {
    const RunResult result =
        passing({.link = {.loss = 0.01}, .workload = {.op = GetParam(), .size = 4_KiB, .qps = 4}});
    EXPECT_GT(result.frames.dropped, 0);
    EXPECT_GT(result.frames.retransmitted, 0);
}

TEST_P(EveryOperation, DeadLinkFailsWithoutRates) {
    const RunResult result =
        simulate({.link = {.loss = 1}, .workload = {.op = GetParam(), .size = 64_B, .qps = 3}}, on_model());
    const auto& completions = result.counts.completions;
    EXPECT_EQ(result.status, RunStatus::Fail);
    EXPECT_THAT(result.waiting, IsEmpty());
    EXPECT_GE(completions[raw(Status::RetryExceeded)], 1);
    EXPECT_EQ(completions[raw(Status::RetryExceeded)] + completions[raw(Status::Flushed)], 3 * 16);
    EXPECT_FALSE(result.rates || result.latency || result.bottleneck);
}

INSTANTIATE_TEST_SUITE_P(Simulate, EveryOperation,
                         testing::Values(Operation::Write, Operation::Read, Operation::Send));

TEST(Simulate, StallIsAHangThatSaysWhoWaits) {
    const RunResult result = simulate({.link = {.loss = 1}, .limits = {.stall = 10ms}}, on_model());
    EXPECT_EQ(result.status, RunStatus::Hang);
    EXPECT_THAT(result.waiting, Contains("no progress within limits.stall, 10 ms"));
    EXPECT_THAT(result.waiting, Contains(HasSubstr("for message 0 on QP 2")));
    EXPECT_FALSE(result.rates);
}

TEST(Simulate, RunThatProgressesOutlivesTheStallLimit) {
    EXPECT_GT(passing({.workload = {.messages = 50}, .limits = {.stall = 100us}}).simulated_time, 1ms);
}

TEST(Simulate, ChipThatNeverAnswersIsAHang) {
    struct MuteCore final : StormCore {
        ActivationCost run(const Activation& /*activation*/) override { return {1_cycles}; }
    };
    const RunResult result =
        simulate({}, {.make_core = [](NodeId, StormId) { return std::make_unique<MuteCore>(); }});
    EXPECT_EQ(result.status, RunStatus::Hang);
    EXPECT_THAT(result.waiting, Contains("nothing is left to simulate"));
    EXPECT_THAT(result.waiting, Contains(HasSubstr("InitFunction")));
}

TEST(Simulate, StopRequestEndsTheRunAtOnce) {
    std::stop_source stop;
    RunOptions options = with_hook([&](const Activation& activation) {
        if (activation.time > 200us) {
            stop.request_stop();
        }
    });
    options.stop = stop.get_token();
    const RunResult result = simulate({}, options);
    EXPECT_EQ(result.status, RunStatus::Stopped);
    EXPECT_LT(result.simulated_time, 210us);
    EXPECT_FALSE(result.rates);
}

TEST(Simulate, WritesEveryFrameToThePcap) {
    RunOptions options = on_model();
    options.pcap = testing::TempDir() + "simulation_test.pcap";
    const RunResult result = passing({.workload = {.size = 64_B, .depth = 1, .messages = 5}}, options);
    // A file header; then for each message a Write Only and an ACK, each with a record header.
    EXPECT_EQ(result.frames.sent, 10);
    EXPECT_EQ(file_size(options.pcap), 24 + 5 * ((16 + 74 + 64) + (16 + 62)));
}

TEST(Simulate, BadInputIsRefusedBeforeAnythingRuns) {
    EXPECT_THROW(simulate({.workload = {.signal_interval = 17}}, on_model()), InputError);
}

}  // namespace
}  // namespace stormsim
