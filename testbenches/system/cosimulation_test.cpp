// The whole chip with its blocks on the RTL.

#include <gmock/gmock.h>
#include <unistd.h>

#include "rtl_bridge/bridge.h"
#include "rtl_bridge/exercise/exercise.h"
#include "rtl_bridge/testing/planted_bugs.h"
#include "testbenches/system/rtl_attachment.h"
#include "testbenches/system/simulation.h"

namespace stormsim::testing {
namespace {

class Cosimulation : public ::testing::Test {
  protected:
    RunResult run(BridgeOptions options, const SystemConfig& config) {
        options.stop = [this] { stop.request_stop(); };
        bridge = std::make_unique<Bridge>(std::move(options));
        RtlAttachment blocks(*bridge);
        return simulate(config,
                        {.make_core = bridge->factory(), .stop = stop.get_token(), .attachments = {&blocks}});
    }

    static BridgeOptions all_under_pressure(BridgeMode mode) {
        return {.mode = mode,
                .blocks = choose_rtl("all,handlers"),
                .chips = std::vector<ChipConfig>(kNodes),
                .pressure = {.stall = 0.1, .resets = 3}};
    }

    /// More QPs than the context cache holds.
    void expect_pass(BridgeMode mode, Operation op, double loss) {
        const RunResult result = run(
            all_under_pressure(mode),
            {.link = {.loss = loss}, .workload = {.op = op, .size = 3000_B, .qps = 170, .messages = 340}});
        EXPECT_TRUE(bridge->passed()) << to_string(mismatch());
        EXPECT_EQ(result.status, RunStatus::Pass);
        EXPECT_EQ(result.counts.messages, 340);
        EXPECT_GT(result.nodes[0].context_cache.write_backs, 0);
        for (const RtlChoice& block : choose_rtl("all")) {
            EXPECT_GE(bridge->tally(block.name).counts.activations, 340) << block.name;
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

TEST_F(Cosimulation, EveryBlockAgreesAlone) {
    bridge = std::make_unique<Bridge>(all_under_pressure(BridgeMode::LockStep));
    exercise_blocks(*bridge, 300);
    EXPECT_TRUE(bridge->passed()) << to_string(mismatch());
    for (const RtlChoice& block : bridge->options().blocks) {
        EXPECT_GT(bridge->tally(block.name).counts.compared, 0) << block.name;
    }
}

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
