// Rates that have to come out of the blocks, against measurements and arithmetic.

#include <gmock/gmock.h>

#include "testbenches/system/simulation.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

struct Measured : RunResult {
    double gbps;
    double mpps;
    std::string limit;
};

/// Simulates with both nodes built alike.
Measured measure(SystemConfig config, const ChipConfig& chip = {}) {
    for (NodeConfig& node : config.nodes) {
        node.chip = chip;
    }
    const RunResult result = simulate(config, {.make_core = model_cores(CostTable::built_in())});
    EXPECT_EQ(result.status, RunStatus::Pass);
    const Rates rates = result.rates.value_or(Rates{});
    return {result, rates.goodput_gbps, rates.message_rate_mpps,
            result.bottleneck.value_or(Bottleneck{}).block};
}

const SystemConfig kFastLink{.link = {.rate = 100_Gbps, .mtu = 4200_B},
                             .workload = {.qps = 8, .messages = 600}};
const SystemConfig kManyQps{.workload = {.size = 64_B, .qps = 1024, .depth = 4, .messages = 20000}};

/// What 25 Gb/s carry of 64-byte Writes, each of which has 98 bytes around it.
constexpr double kSmallWriteLineRate = 25e3 / (8 * (64 + 98));

TEST(Performance, LargeWritesAtTenGigabitsMatchAnIntelE810) {
    const Measured run = measure({.link = {.rate = 10_Gbps}, .workload = {.messages = 100}});
    EXPECT_NEAR(run.gbps, 9.256, 0.005 * 9.256);
    EXPECT_EQ(run.limit, "link");
}

class OneQp : public testing::TestWithParam<Operation> {};

TEST_P(OneQp, FillsTwentyFiveGigabits) {
    const Measured run = measure({.workload = {.op = GetParam(), .messages = 200}});
    EXPECT_NEAR(run.gbps, 25.0 * 1024 / (1024 + 82), 0.02);
    EXPECT_EQ(run.limit, "link");
    EXPECT_EQ(run.frames.pause, 0);
}

INSTANTIATE_TEST_SUITE_P(Performance, OneQp,
                         testing::Values(Operation::Write, Operation::Read, Operation::Send));

TEST(Performance, SecondGenerationPcieLimitsAFastLink) {
    const Measured run = measure(kFastLink, {.pcie = {.gen = 2}});
    EXPECT_NEAR(run.gbps, 26.22, 0.02 * 26.22);
    EXPECT_EQ(run.limit, "pcie");
}

TEST(Performance, ThirdGenerationPcieLimitsAFastLink) {
    const Measured run = measure(kFastLink);
    EXPECT_NEAR(run.gbps, 52.92, 0.02 * 52.92);
    EXPECT_EQ(run.limit, "pcie");
}

TEST(Performance, ASlowReceiverPausesTheLinkAndDropsNothing) {
    SystemConfig config = kFastLink;
    config.nodes[1].chip.pcie.lanes = 2;
    config.nodes[1].chip.rx_buffer.size = 32_KiB;
    const RunResult run = simulate(config, {.make_core = model_cores(CostTable::built_in())});
    EXPECT_EQ(run.status, RunStatus::Pass);
    EXPECT_GT(run.frames.pause, 0);
    EXPECT_EQ(run.frames.dropped + run.frames.retransmitted, 0);
    EXPECT_EQ(run.bottleneck.value_or(Bottleneck{}).node, 1);
}

TEST(Performance, QpsThatOutgrowTheContextCacheAreLimitedByIt) {
    const Measured run = measure(kManyQps);
    EXPECT_GT(run.nodes[0].context_cache.miss_rate.value(), 0.1);
    EXPECT_LT(run.mpps, 0.15 * kSmallWriteLineRate);
    EXPECT_EQ(run.limit, "context_cache");
}

TEST(Performance, ALargerContextCacheBringsTheRateBack) {
    const Measured run = measure(kManyQps, {.context_cache = {.entries = 4096}});
    EXPECT_EQ(run.nodes[0].context_cache.misses, 0);
    EXPECT_GT(run.mpps, 0.2 * kSmallWriteLineRate);
    EXPECT_THAT(run.limit, testing::AnyOf("xstorm", "cstorm")) << "both are saturated";
}

TEST(Performance, ASlowDoorbellTargetPushesBackOnTheHost) {
    const Measured run =
        measure({.workload = {.size = 64_B, .qps = 64, .depth = 1, .messages = 2000}},
                {.pcie = {.write_credits = 8}, .doorbell = {.fifo = 2, .service = 375_cycles}});
    EXPECT_GT(run.nodes[0].doorbell.full.value(), 0.5);
    EXPECT_LE(run.mpps, 1.0) << "a doorbell takes a microsecond";
    EXPECT_EQ(run.limit, "doorbell");
}

TEST(Performance, ASlowReadOfWqesIsPcieAndNotTheStormThatWaits) {
    EXPECT_EQ(measure({.workload = {.size = 64_B}}, {.pcie = {.read_latency = 20us}}).limit, "pcie");
}

TEST(Performance, InterruptsFromManyCqsDoNotDeadlockCstorm) {
    const WorkloadConfig workload{.op = Operation::Send,
                                  .size = 0_B,
                                  .qps = 100,
                                  .messages = 4000,
                                  .cqs = 100,
                                  .notification = Notification::Interrupts};
    EXPECT_EQ(measure({.workload = workload}).counts.messages, 4000);
}

auto warns_of(const char* text) { return testing::Contains(testing::HasSubstr(text)); }

TEST(Caveats, FewRoundTrips) {
    const Measured run = measure({.link = {.delay = 1ms}, .workload = {.size = 64_B, .depth = 500}});
    EXPECT_THAT(run.warnings, warns_of("round trips"));
}

TEST(Caveats, AStragglerThatWaitsOutATimeout) {
    const Measured run =
        measure({.link = {.loss = 0.01}, .workload = {.size = 4_KiB, .qps = 64, .messages = 2048}});
    EXPECT_THAT(run.warnings, warns_of("until the first QP ran out"));
    EXPECT_THAT(run.warnings, warns_of("depend on the seed"));
}

TEST(Caveats, ABacklogThatDrainsInTheWindow) {
    SystemConfig config{.workload = {.messages = 100}};
    config.nodes[1].chip.pcie.read_latency = 5us;
    EXPECT_THAT(simulate(config, {.make_core = model_cores(CostTable::built_in())}).warnings,
                warns_of("above what the link carries"));
}

TEST(Caveats, TheReadLimit) {
    const Measured run =
        measure({.link = {.delay = 50us},
                 .workload = {.op = Operation::Read, .size = 64_B, .depth = 512, .messages = 3000}});
    EXPECT_THAT(run.warnings, warns_of("roce.read_limit"));
    EXPECT_NEAR(run.mpps, 51 / 104.0, 0.02) << "51 Reads in a round trip of 100 us and the chips' few more";
}

TEST(Speed, ALargeWriteTakesTenAlarmsAFrameAndFewKernelEvents) {
    const Measured run = measure({.workload = {.messages = 100}});
    EXPECT_LE(run.effort.alarms, 10 * run.frames.data);
    EXPECT_LE(run.effort.kernel_events, run.frames.data / 10);
}

TEST(Speed, ASmallSendTakesThirtyFiveAlarmsAndSixKernelEvents) {
    const Measured run = measure({.workload = {.op = Operation::Send, .size = 64_B, .messages = 5000}});
    EXPECT_LE(run.effort.alarms, 35 * run.counts.messages);
    EXPECT_LE(run.effort.kernel_events, 6 * run.counts.messages);
}

}  // namespace
}  // namespace stormsim
