// The commands that measure time on the RTL: `correlate` and `calibrate`.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;

class Correlate : public ::testing::Test, protected Workspace {
  protected:
    Correlate() { write("small.json", R"({"workload": {"size": 64, "messages": 200}})"); }

    /// Returns the option for a cost table that charges Xstorm half as much again.
    std::string overcharging_xstorm() const {
        Json table = Json::parse(std::ifstream(STORMSIM_SOURCE_DIR "/vectors/calibration/storm_costs.json"));
        for (Json& row : table.at("rows")) {
            if (row.front() == "xstorm") {
                row.back() = row.back().get<int>() * 3 / 2;
            }
        }
        write("costs.json", table.dump());
        return " --set storm.cost_table=costs.json";
    }
};

TEST_F(Correlate, ReportsTheFiguresOfThePlainRuns) {
    const Json scenario =
        result("correlate small.json --rtl tstorm,xstorm --seed 5 -o out").at("scenarios").at(0);
    const double model = result("run small.json --seed 5").at("goodput_gbps");
    for (const auto& [run, blocks] : {std::pair(scenario.at("end_to_end"), "tstorm,xstorm"),
                                      {scenario.at("blocks").at("xstorm"), "xstorm"}}) {
        const double rtl = result(fmt::format("run small.json --seed 5 --rtl {}", blocks)).at("goodput_gbps");
        EXPECT_EQ(
            run.at("figures").at("goodput_gbps"),
            Json({{"model", model}, {"rtl", rtl}, {"error", (model - rtl) / rtl}, {"within_limit", true}}));
    }
    EXPECT_EQ(stormsim("correlate ./small.json --rtl tstorm,xstorm --seed 5 -j 1 --json").out,
              read("out/result.json"));
}

TEST_F(Correlate, BlamesTheBlockWhoseCostsAreWrong) {
    const std::string command = "correlate small.json --rtl tstorm,xstorm" + overcharging_xstorm();
    const Json blocks = result(command, 1).at("scenarios").at(0).at("blocks");
    EXPECT_EQ(blocks.at("tstorm").at("status"), "pass");
    EXPECT_EQ(blocks.at("xstorm").at("status"), "fail");
    EXPECT_NEAR(blocks.at("xstorm").at("figures").at("xstorm.cycles_per_activation").at("error"), 0.5, 0.05);

    EXPECT_EQ(stormsim(command + " --max-error 0.7").code, 0);
    const Exit tail = stormsim(command + " --max-p99-error 1% --max-error 70%");
    EXPECT_EQ(tail.code, 1);
    EXPECT_THAT(tail.out, HasSubstr("failure: small.json, xstorm alone: latency_ns.p99 is "));
}

TEST_F(Correlate, NeverPassesWithoutFigures) {
    const std::string lenient = " --rtl xstorm --max-error 1000%";
    EXPECT_THAT(result("correlate small.json --set link.loss=1" + lenient, 1).at("failures").at(0),
                HasSubstr("the run on the model did not pass"));
    EXPECT_THAT(result("correlate " STORMSIM_SOURCE_DIR "/vectors/scripts/basics.verbs" + lenient, 1)
                    .at("failures")
                    .at(0),
                HasSubstr("goodput_gbps is missing"));
    EXPECT_EQ(result("correlate small.json --timeout 1us" + lenient, 4).at("status"), "error");
}

TEST_F(Correlate, RefusesBadInputAndWritesNothing) {
    for (const auto& [arguments, cause] : {std::pair("--max-error 3", "is ambiguous"),
                                           {"--max-error=-1%", "--max-error"},
                                           {"--max-error ''", "--max-error"},
                                           {"--rtl ystorm", "ystorm"},
                                           {"absent.json", "absent.json"}}) {
        const Exit exit = stormsim(fmt::format("correlate small.json {} -o out", arguments));
        EXPECT_EQ(exit.code, 2) << arguments;
        EXPECT_THAT(exit.err, HasSubstr(cause));
        EXPECT_FALSE(std::filesystem::exists(*this / "out"));
    }
}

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
