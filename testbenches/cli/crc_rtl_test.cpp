#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

constexpr const char* kFewFrames = " empty.json --set workload.size=3000 --set workload.messages=60";

TEST(CrcRtl, AgreesWithTheModelOnRandomFramesUnderPressure) {
    const Workspace workspace;
    for (const std::string width : {"64", "1"}) {
        const auto result = workspace.result(
            "exercise --rtl crc --steps 1000 --set rtl.stall=0.3 --set rtl.resets=2 --set crc.width=" +
            width);
        EXPECT_EQ(result["cosim"]["blocks"]["crc"]["compared"], 1000) << width;
    }
}

TEST(CrcRtl, LockStepSeesEachFrameAtBothEndsAndChangesNoResult) {
    const Workspace workspace;
    const auto checked = workspace.result(std::string("cosim --rtl crc") + kFewFrames);
    EXPECT_EQ(checked["nodes"], workspace.result(std::string("run") + kFewFrames)["nodes"]);
    EXPECT_EQ(checked["cosim"]["blocks"]["crc"]["compared"], 2 * checked["frames"]["sent"].get<int>());
}

TEST(CrcRtl, InTheLoopItTakesABeatACycle) {
    const auto result = Workspace().result(
        "run --rtl crc empty.json --set workload.size=1024 --set workload.messages=100 --set crc.width=1");
    EXPECT_EQ(result["bottleneck"], "crc");
    // A byte a cycle at 375 MHz is 3 Gb/s, and a Write Only has 74 bytes beside its payload.
    EXPECT_NEAR(result["goodput_gbps"], 3.0 * 1024 / 1098, 0.01);
}

TEST(CrcRtl, InTheLoopTheChipActsOnItsVerdict) {
    const Workspace workspace;
    ASSERT_EQ(workspace.stormsim("rtl export -o rtl").code, 0);
    ASSERT_EQ(workspace.shell("sed -i 's/== Residue/!= Residue/' rtl/crc/crc_accumulator.sv").code, 0);
    const auto result = workspace.result(
        std::string("run --rtl-manifest rtl/crc/manifest.json --set workload.warmup=0") + kFewFrames, 1);
    EXPECT_EQ(result["messages"], 0);
    EXPECT_GT(result["nodes"][1]["parser"]["crc_errors"], 0);
}

}  // namespace
}  // namespace stormsim
