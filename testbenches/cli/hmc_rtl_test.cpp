#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

TEST(HmcRtl, AgreesWithTheModelOnRandomCommandsUnderPressure) {
    const Workspace workspace;
    for (const std::string settings :
         {"", "--set hmc.latency=0 --set rtl.initial_state=ones", "--set hmc.latency=100",
          "--set hmc.cache_size=512 --set hmc.descriptor_entries=8 --set hmc.ways=4", "--set hmc.policy=fifo",
          "--set hmc.policy=random"}) {
        const auto result =
            workspace.result("exercise --rtl hmc --set rtl.stall=0.3 --set rtl.resets=2 " + settings);
        EXPECT_GT(result["cosim"]["blocks"]["hmc"]["compared"], 4000) << settings;
    }
}

TEST(HmcRtl, ThatCannotForgetAPageIsRefusedOnlyForI40iw) {
    const Workspace workspace;
    ASSERT_EQ(workspace.stormsim("rtl export -o rtl").code, 0);
    ASSERT_EQ(workspace.shell("sed -i '/\"forgets\"/d' rtl/hmc/manifest.json").code, 0);
    const std::string own = " --rtl-manifest rtl/hmc/manifest.json";
    EXPECT_GT(workspace.result("exercise" + own)["cosim"]["blocks"]["hmc"]["compared"], 1000);
    const Exit refused =
        workspace.stormsim("cosim empty.json --set protocol=iwarp --set personality=i40iw" + own);
    EXPECT_EQ(refused.code, 2);
    EXPECT_NE(refused.err.find("cannot forget"), std::string::npos) << refused.err;
}

TEST(HmcRtl, LockStepChangesNoResult) {
    const Workspace workspace;
    const std::string load =
        " empty.json --set workload.qps=32 --set workload.size=4096 --set workload.messages=400"
        " --set context_cache.entries=16 --set hmc.descriptors=paged";
    const auto checked = workspace.result("cosim --rtl hmc" + load);
    EXPECT_EQ(checked["nodes"], workspace.result("run" + load)["nodes"]);
    EXPECT_GT(checked["cosim"]["blocks"]["hmc"]["compared"],
              2 * checked["nodes"][0]["hmc"]["requests"].get<int>());
}

TEST(HmcRtl, InTheLoopItTakesTheLatencyOfTheScenarioOnce) {
    const Workspace workspace;
    // Each message has another key than the last, and so waits for its page list.
    const auto latency = [&](const std::string& flags) {
        const auto result = workspace.result(
            "run empty.json --set workload.size=512 --set workload.depth=1 --set workload.messages=100"
            " --set workload.regions=2 --set workload.region_choice=round_robin " +
            flags);
        return result["latency_ns"]["p50"].get<double>();
    };
    const double fast = latency("--rtl hmc");
    const double slow = latency("--rtl hmc --set hmc.latency=383");
    EXPECT_GT(slow, fast + 990) << "375 cycles are a microsecond";
    EXPECT_NEAR(fast, latency(""), 2) << "less than a cycle";
    EXPECT_NEAR(slow, latency("--set hmc.latency=383"), 2);
}

}  // namespace
}  // namespace stormsim
