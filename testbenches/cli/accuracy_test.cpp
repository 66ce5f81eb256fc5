// The model's timing against that of the RTL storms.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

using Json = nlohmann::json;

class Accuracy : public testing::TestWithParam<const char*>, protected Workspace {
  protected:
    void expect_within_5_percent(const std::string& settings) const {
        const std::string run = fmt::format("run empty.json --set workload.op={} {}", GetParam(), settings);
        SCOPED_TRACE(run);
        const Json model = result(run);
        const Json rtl = result(run + " --rtl storms");
        EXPECT_EQ(rtl.at("rtl").size(), 4U);
        for (const char* figure : {"/goodput_gbps", "/latency_ns/p50"}) {
            const Json::json_pointer pointer(figure);
            EXPECT_NEAR(model.at(pointer).get<double>() / rtl.at(pointer).get<double>(), 1, 0.05) << figure;
        }
    }
};

TEST_P(Accuracy, SmallMessages) {
    expect_within_5_percent("--set workload.size=64");
    expect_within_5_percent("--set workload.size=64 --set workload.depth=1 --set workload.messages=200");
    expect_within_5_percent("--set workload.size=64 --set workload.qps=16 --set workload.messages=2000");
}

TEST_P(Accuracy, LargeMessages) {
    expect_within_5_percent("--set workload.messages=80");
    // The link hides any error in the storms' time unless they are slower than it.
    expect_within_5_percent("--set workload.messages=80 --set storm.clock=100MHz");
}

INSTANTIATE_TEST_SUITE_P(Each, Accuracy, testing::Values("write", "read", "send"),
                         [](const auto& operation) { return operation.param; });

TEST(Calibrate, MeasuresTheTableThatIsBuiltIn) {
    const Workspace workspace;
    const Json calibration = workspace.result("calibrate -o costs");
    EXPECT_TRUE(calibration.at("same_as_built_in"))
        << "run `stormsim calibrate -o DIR` and copy DIR/storm_costs.json to vectors/calibration/";

    const Json run = workspace.result("run empty.json --set storm.cost_table=costs/storm_costs.json");
    EXPECT_EQ(run.at("microcode").at("cost_table_image"), run.at("microcode").at("image"));
    EXPECT_EQ(run.at("warnings"), Json::array());
}

}  // namespace
}  // namespace stormsim
