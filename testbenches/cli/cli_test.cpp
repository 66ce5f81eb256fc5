#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/io/input_file.h"
#include "rtl_bridge/testing/planted_bugs.h"
#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;

constexpr const char* kStormNames[] = {"tstorm", "ustorm", "xstorm", "cstorm"};

class Program : public ::testing::Test, protected Workspace {
  protected:
    Program() { write("short.json", R"({"workload": {"size": "5KB", "messages": 200, "qps": 2}})"); }
};

TEST_F(Program, BadInputExitsWithTwoNamesPlaceAndCauseAndWritesNothing) {
    write("broken.json", "{\n\"seed\": 1\n\"link\": {}}");
    write("key.json", "{\"link\":\n{\"rtae\": 1}}");
    write("unit.json", R"({"link": {"rate": "25GHz"}})");
    write("range.json", R"({"pcie": {"gen": 9}})");
    write("cross.json", "{\n\"workload\": {\"messages\": 10, \"warmup\": 10}}");
    write("sizes.txt", "0 0\n100 sixty\n");
    const std::pair<const char*, const char*> cases[] = {
        {"run broken.json", "broken.json:3: invalid JSON"},
        {"run key.json", R"(key.json:2: unknown key "link.rtae"; the nearest is "link.rate")"},
        {"run unit.json", R"(unit.json:1: link.rate: "25GHz" has the wrong unit)"},
        {"cosim range.json", R"(range.json:1: pcie.gen: "9" is out of range (1 to 5))"},
        {"run cross.json", "workload.warmup is set at cross.json:2"},
        {"run missing.json", "missing.json: cannot read the file: No such file"},
        {"run .", ".: cannot read the file: Is a directory"},
        {"run empty.json --set workload.size=64K", R"(--set: workload.size: "64K" is ambiguous)"},
        {"run empty.json --set workload.size_cdf=sizes.txt", "sizes.txt:2"},
        {"run empty.json --set storm.cost_table=empty.json", "empty.json"},
        {"run empty.json --seed -1", R"(--seed: seed: "-1" is negative)"},
        {"cosim empty.json --rtl xstorm,ystorm", R"("ystorm" is not a block)"},
        {"cosim empty.json --rtl ''", R"("" is not a block)"},
        {"cosim empty.json --microcode sizes.txt", "sizes.txt"},
        {"calibrate --microcode missing.elf", "missing.elf: cannot read"},
        {"run empty.json --waves", "--waves applies to RTL only"},
        {"run empty.json --frobnicate", "--frobnicate"},
        {"run", "SCENARIO is required"},
        {"simulate empty.json", R"("simulate" is not a command)"},
    };
    for (const auto& [arguments, message] : cases) {
        const Exit exit = stormsim(fmt::format("{} --json -o out", arguments));
        EXPECT_EQ(exit.code, 2) << arguments;
        EXPECT_THAT(exit.err, HasSubstr(message));
        EXPECT_EQ(exit.out, "") << arguments;
        EXPECT_FALSE(fs::exists(*this / "out")) << arguments;
    }
}

TEST_F(Program, RefusesABadOutputFolderBeforeSimulating) {
    write("full/notes.txt", "mine");
    write("full/scenario.json", "{}");
    const std::pair<const char*, const char*> cases[] = {
        {"empty.json -o full", "full: the output folder is not empty"},
        {"empty.json -o empty.json", "empty.json: cannot write the output folder"},
        {"empty.json -o empty.json/out", "empty.json/out: cannot write the output folder"},
        {"full/scenario.json -o full --force", "would replace this input"},
        {"empty.json --pcap", "--pcap requires --output"},
    };
    for (const auto& [arguments, message] : cases) {
        const Exit exit = stormsim(fmt::format("run {} --set workload.messages=1e12", arguments));
        EXPECT_EQ(exit.code, 2) << arguments;
        EXPECT_THAT(exit.err, HasSubstr(message));
    }
    EXPECT_EQ(read("full/scenario.json"), "{}");
}

TEST_F(Program, AnswersVersionHelpAndParams) {
    EXPECT_THAT(stormsim("--version").out, MatchesRegex("stormsim [0-9]+\\.[0-9]+\\.[0-9]+\n"));
    EXPECT_THAT(stormsim("run --help").out, HasSubstr("--set KEY=VALUE"));
    EXPECT_THAT(stormsim("params link").out, AllOf(HasSubstr("link.rate = 25Gb/s"), HasSubstr("IEEE 802.3")));
    EXPECT_EQ(result("params pcie.mps")["parameters"].size(), 1U);
    EXPECT_THAT(stormsim("params pice").err, HasSubstr(R"(the nearest is "pcie")"));
    EXPECT_EQ(stormsim("params >/dev/full").code, 4);
}

TEST_F(Program, EmptyScenarioFillsTheLinkAndSaysSo) {
    const Exit exit = stormsim("run empty.json -o out");
    ASSERT_EQ(exit.code, 0) << exit.err << exit.out;
    EXPECT_THAT(exit.out, AllOf(HasSubstr("path MTU 1024"), HasSubstr("Goodput"), HasSubstr("p99"),
                                HasSubstr("link on node 0"), HasSubstr("xstorm"), HasSubstr("status: pass")));
    const Json json = Json::parse(read("out/result.json"));
    EXPECT_EQ(json.at("messages"), 1000);
    EXPECT_EQ(json.at("payload_bytes"), 65'536'000);
    EXPECT_EQ(json.at("frames").at("data"), 64'000);
    // 82 bytes of headers, ICRC, FCS, preamble and gap for each packet, and one RETH.
    EXPECT_NEAR(json.at("goodput_gbps").get<double>(), 25.0 * 65'536 / (65'536 + 64 * 82 + 16), 0.1);
    EXPECT_EQ(json.at("input_sha256").at("scenario"), sha256(read("out/scenario.json")));
    const Json host = Json::parse(read("out/host.json"));
    EXPECT_GT(host.at("wall_s"), 0);
    EXPECT_GT(host.at("peak_rss_bytes"), 1'000'000);
}

TEST_F(Program, ResultDependsOnlyOnInputAndSeed) {
    const std::string lossy = " --set link.loss=0.01 --json";
    write("elsewhere/copy.json", "// The same\n" + read("short.json"));
    const Exit first = stormsim("run short.json -o out" + lossy);
    ASSERT_EQ(first.code, 0) << first.err << first.out;
    EXPECT_EQ(read("out/result.json"), first.out);
    EXPECT_EQ(stormsim("run elsewhere/copy.json -o other --pcap" + lossy).out, first.out);
    EXPECT_NE(result("run short.json --seed 2 --set link.loss=0.01")["frames"],
              Json::parse(first.out)["frames"]);
}

TEST_F(Program, OutputFolderAloneReproducesTheRun) {
    write("in/sizes.txt", "0 0\n1000 70\n20000 100\n");
    write("in/base.json", R"({"workload": {"size_cdf": "sizes.txt", "messages": 300}})");
    write("in/a.json", R"({"extends": "base.json", "nodes": [{}, {"pcie": {"lanes": 2}}]})");
    fs::copy(STORMSIM_SOURCE_DIR "/vectors/calibration/storm_costs.json", *this / "in/costs.json");
    result("run in/a.json --seed 9 --set link.delay=1.5us --set storm.cost_table=in/costs.json -o first");
    fs::remove_all(*this / "in");
    fs::rename(*this / "first", *this / "moved");
    const std::string original = read("moved/result.json");

    result("run moved/scenario.json -o second");
    EXPECT_EQ(read("second/result.json"), original);
    result("run moved/scenario.json -o moved --force");
    EXPECT_EQ(read("moved/result.json"), original);
    EXPECT_TRUE(fs::exists(*this / "moved/size_cdf.txt"));
}

TEST_F(Program, TotalLossFailsWithRetryExceeded) {
    const Json json = result("run empty.json --set link.loss=1", 1);
    EXPECT_EQ(json.at("status"), "fail");
    EXPECT_EQ(json.at("completions").at("retry_exceeded"), 1);
    EXPECT_EQ(json.at("messages"), 0);
}

TEST_F(Program, HangSaysWhoWaits) {
    const std::string arguments = "run short.json --set link.loss=1 --set limits.stall=5ms";
    const Json json = result(arguments, 3);
    EXPECT_EQ(json.at("status"), "hang");
    ASSERT_GE(json.at("waiting").size(), 2U);
    EXPECT_THAT(stormsim(arguments).out, HasSubstr(json.at("waiting").back().get<std::string>()));
}

TEST_F(Program, CosimComparesEveryStormWithAndWithoutLoss) {
    for (const char* operation : {"write", "read", "send"}) {
        for (const double loss : {0.0, 0.02}) {
            const std::string scenario =
                fmt::format("short.json --set workload.op={} --set link.loss={}", operation, loss);
            SCOPED_TRACE(scenario);
            const Json json = result("cosim " + scenario);
            EXPECT_EQ(json.at("messages"), 200);
            EXPECT_EQ(json.at("frames").at("retransmitted") > 0, loss > 0);
            for (const char* storm : kStormNames) {
                EXPECT_GT(json.at("cosim").at("blocks").at(storm).at("compared"), 200);
                EXPECT_EQ(json.at("cosim").at("blocks").at(storm).at("mismatches"), 0);
                EXPECT_GT(json.at("rtl").at(storm).at("cycles"), 0);
            }
            EXPECT_EQ(json.at("nodes"), result("run " + scenario).at("nodes")) << "the model leads";
        }
    }
}

TEST_F(Program, CosimCatchesABugInTheMicrocodeImage) {
    testing::write_microcode_with_bug(*this / "bug.elf");
    const Exit exit = stormsim("cosim short.json --microcode bug.elf --waves -o out");
    EXPECT_EQ(exit.code, 1) << exit.err;
    EXPECT_THAT(exit.out, AllOf(HasSubstr("context.producer"), HasSubstr("status: fail")));
    const Json json = Json::parse(read("out/result.json"));
    const Json& mismatch = json.at("cosim").at("first_mismatch");
    EXPECT_EQ(mismatch.at("block"), "cstorm");
    EXPECT_NE(mismatch.at("model"), mismatch.at("rtl"));
    EXPECT_TRUE(mismatch.contains("wave_cycle"));
    EXPECT_EQ(json.at("input_sha256").at("microcode"), sha256(read("bug.elf")));

    EXPECT_EQ(result("calibrate --microcode bug.elf -o costs", 1).at("status"), "fail");
    EXPECT_FALSE(fs::exists(*this / "costs/storm_costs.json"));
}

TEST_F(Program, RtlThatTrapsInTheLoopFailsTheRun) {
    testing::write_microcode_that_traps(*this / "trap.elf");
    const Json json = result("run short.json --rtl storms --microcode trap.elf", 1);
    EXPECT_EQ(json.at("cosim").at("first_mismatch").at("field"), "outcome");
}

TEST_F(Program, RunsOnlyTheNamedBlocksAsRtlAndWritesWaves) {
    const Json json =
        result("run short.json --set workload.messages=4 --rtl 'xstorm, cstorm' --waves -o out");
    EXPECT_EQ(json.at("rtl").size(), 2U);
    EXPECT_GT(json.at("rtl").at("xstorm").at("cycles"), 0);
    EXPECT_FALSE(json.contains("cosim"));
    EXPECT_GT(fs::file_size(*this / "out/waves.fst"), 1000U);

    result("run short.json -o out --force");
    EXPECT_FALSE(fs::exists(*this / "out/waves.fst"));
}

TEST_F(Program, TsharkDecodesEveryFrame) {
    for (const char* operation : {"write", "read", "send"}) {
        const Json json =
            result(fmt::format("run short.json --set workload.op={} --set workload.size=2501 --set "
                               "link.loss=0.02 --pcap -o out --force",
                               operation));
        // Without the option, tshark takes some payloads for RPC and finds that malformed.
        const Exit tshark = shell(
            "tshark -n -r out/wire.pcap --disable-protocol rpcordma -o ip.check_checksum:TRUE "
            "-Y 'infiniband.bth && ip.checksum.status == 1 && !_ws.malformed' -T fields -e frame.number");
        ASSERT_EQ(tshark.code, 0) << tshark.err;
        EXPECT_EQ(std::count(tshark.out.begin(), tshark.out.end(), '\n'), json.at("frames").at("sent"))
            << operation;
    }
}

TEST_F(Program, PublishedSizeDistributionsRun) {
    const fs::path folder = STORMSIM_SHARED_DIR "/data/workloads";
    if (!fs::exists(folder)) {
        GTEST_SKIP() << folder << " is absent";
    }
    const std::pair<const char*, int> cases[] = {
        {"WebSearch_distribution.txt", 20}, {"FbHdp_distribution.txt", 200}, {"GoogleRPC2008.txt", 2000}};
    for (const auto& [name, messages] : cases) {
        const Json json =
            result(fmt::format("run empty.json --set 'workload.size_cdf={}' --set workload.messages={}",
                               (folder / name).string(), messages));
        EXPECT_EQ(json.at("messages"), messages) << name;
        EXPECT_EQ(json.at("data_errors"), 0) << name;
    }
}

TEST_F(Program, ExampleScenariosShowWhatTheirCommentsSay) {
    const std::map<std::string, std::string> bottlenecks = {{"demo.json", "link"},
                                                            {"latency.json", "workload"},
                                                            {"many_qps.json", "context_cache"},
                                                            {"pcie_limit.json", "pcie"},
                                                            {"mixed_sizes.json", "link"},
                                                            {"lossy.json", "link"},
                                                            {"ping_pong.json", "workload"},
                                                            {"open_loop.json", "workload"},
                                                            {"key_value.json", "xstorm"},
                                                            {"registered_memory.json", "xstorm"},
                                                            {"paged_segments.json", "xstorm"},
                                                            {"both_ways.json", "link"},
                                                            {"iwarp.json", "link"},
                                                            {"i40iw.json", "link"},
                                                            {"iwarp_long_link.json", "tcp_window"},
                                                            {"iwarp_mixed_pair.json", "link"},
                                                            {"context_cache.json", "context_cache"},
                                                            {"all_to_all.json", "switch"},
                                                            {"flows.json", "link"},
                                                            {"incast.json", "switch"},
                                                            {"two_racks.json", "switch"},
                                                            {"fabric_mix.json", "switch"},
                                                            {"datagrams.json", "link"},
                                                            {"atomics.json", "atomic_locks"},
                                                            {"connection_manager.json", "link"}};
    for (const auto& entry : fs::directory_iterator(STORMSIM_SOURCE_DIR "/vectors/scenarios")) {
        if (entry.path().extension() == ".json") {
            const Json json = result(fmt::format("run '{}'", entry.path().string()));
            if (entry.path().filename() == "iwarp_lossy.json") {
                // Its link is nearly full, so the seed decides what is named.
                EXPECT_GT(json.at("frames").at("retransmitted"), 0);
                EXPECT_LT(json.at("frames").at("retransmitted"),
                          2 * json.at("frames").at("dropped").get<int>());
            } else {
                EXPECT_EQ(json.at("bottleneck"), bottlenecks.at(entry.path().filename())) << entry.path();
            }
            EXPECT_THAT(json.at("warnings").dump(), ::testing::Not(::testing::HasSubstr("cost table")))
                << entry.path();
        }
    }
}

}  // namespace
}  // namespace stormsim
