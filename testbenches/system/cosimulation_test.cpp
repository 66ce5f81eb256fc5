// The whole chip with its storms on the RTL.

#include <gmock/gmock.h>
#include <unistd.h>

#include "rtl_bridge/bridge.h"
#include "rtl_bridge/testing/planted_bugs.h"
#include "testbenches/system/simulation.h"

namespace stormsim::testing {
namespace {

class Cosimulation : public ::testing::Test {
  protected:
    RunResult run(BridgeOptions options, const SystemConfig& config) {
        options.stop = [this] { stop.request_stop(); };
        bridge = std::make_unique<Bridge>(std::move(options));
        return simulate(config, {.make_core = bridge->factory(), .stop = stop.get_token()});
    }

    void expect_pass(BridgeMode mode, Operation op, double loss) {
        const RunResult result =
            run({.mode = mode},
                {.link = {.loss = loss}, .workload = {.op = op, .size = 3000_B, .qps = 3, .messages = 150}});
        EXPECT_TRUE(bridge->passed()) << to_string(mismatch());
        EXPECT_EQ(result.status, RunStatus::Pass);
        EXPECT_EQ(result.counts.messages, 150);
        for (const StormId storm : kStorms) {
            EXPECT_GE(bridge->tally(name_of(storm)).counts.activations, 150) << name_of(storm);
        }
    }

    [[nodiscard]] Mismatch mismatch() const { return bridge->first_mismatch().value_or(Mismatch{}); }

    std::stop_source stop;
    std::unique_ptr<Bridge> bridge;
};

TEST_F(Cosimulation, WritesAgreeUnderLoss) { expect_pass(BridgeMode::LockStep, Operation::Write, 0.02); }
TEST_F(Cosimulation, ReadsAgreeUnderLoss) { expect_pass(BridgeMode::LockStep, Operation::Read, 0.02); }
TEST_F(Cosimulation, SendsAgreeUnderLoss) { expect_pass(BridgeMode::LockStep, Operation::Send, 0.02); }
TEST_F(Cosimulation, TheRtlAloneCarriesSends) { expect_pass(BridgeMode::InTheLoop, Operation::Send, 0.02); }

TEST_F(Cosimulation, StopsAtABugPlantedInTheRtl) {
    const RunResult result = run({.blocks = {{"cstorm", &storm_with_bug()}}}, {});
    EXPECT_EQ(result.counts.messages, 0);
    EXPECT_EQ(mismatch().block, "cstorm");
    EXPECT_EQ(mismatch().activation.value_or(FailedActivation{}).handler, "init_function");
    EXPECT_EQ(mismatch().difference.field, "context.events.base");
    EXPECT_EQ(mismatch().difference.rtl, "0x0");
}

TEST_F(Cosimulation, StopsAtABugPlantedInTheMicrocode) {
    const std::filesystem::path file = ::testing::TempDir() + "stormsim_bug_" + std::to_string(getpid());
    write_microcode_with_bug(file);
    const RunResult result = run({.microcode = MicrocodeImage::load(file)}, {});
    std::filesystem::remove(file);
    EXPECT_EQ(result.counts.messages, 0);
    EXPECT_EQ(mismatch().block, "cstorm");
    EXPECT_EQ(mismatch().activation.value_or(FailedActivation{}).handler, "complete");
    EXPECT_EQ(mismatch().difference.field, "context.producer");
    EXPECT_EQ(bridge->tally("cstorm").counts.mismatches, 1);
}

}  // namespace
}  // namespace stormsim::testing
