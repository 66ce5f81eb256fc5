#include "rtl_bridge/testing/planted_bugs.h"
#include "testbenches/regress/testing/farm.h"

namespace stormsim {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

using Regress = Farm;

TEST_F(Regress, ExitsAsItsWorstCaseAndGivesTheSameResultWhateverTheJobs) {
    const nlohmann::json all = result("regress suites/mixed.json -j 1 -o one", 3);
    EXPECT_EQ(all["counts"],
              R"({"runs": 9, "pass": 5, "fail": 3, "hang": 1, "error": 0, "missing": 0})"_json);
    ASSERT_EQ(all["groups"].size(), 2U);
    EXPECT_EQ(all["groups"][0]["count"], 3);
    EXPECT_EQ(all["groups"][0]["signature"], "fail: node N: message N on QP N completed with retry_exceeded");
    EXPECT_EQ(
        junit("one", "concat(count(//testcase), count(//failure), count(//error), /*/@tests, /*/@failures)"),
        "94094");
    EXPECT_EQ(junit("one", R"(string(//testcase[failure/@type="hang"]/@name))"), "stuck, seed 1");
    EXPECT_EQ(stormsim("regress suites/mixed.json -j 4 --json").out, read("one/result.json"));
    result("regress suites/mixed.json --case 'dead link'", 1);
    result("regress suites/mixed.json --case random");
}

TEST_F(Regress, FindsAPlantedBugGroupsItKeepsItsFilesAndReproducesIt) {
    const std::string name = "-../../$(touch injected) `id` <it's> \"é\"";
    testing::write_microcode_with_bug(*this / "a bug.elf");
    write("suites/bug.json",
          nlohmann::json{{"cases",
                          {{{"name", name}, {"random", {{"messages", 8}}}, {"seeds", 3}},
                           {{"name", "blind"}, {"scenario", "short.json"}, {"rtl", "xstorm"}}}}}
              .dump());
    const nlohmann::json all =
        result("regress suites/bug.json --microcode 'a bug.elf' --set pcie.gen=4 --keep 2 -o out", 1);
    EXPECT_EQ(all["counts"]["pass"], 1);
    ASSERT_EQ(all["groups"].size(), 1U);
    EXPECT_EQ(all["groups"][0]["signature"],
              "fail: mismatch at block cstorm, handler complete, field context.producer");
    EXPECT_EQ(junit("out", "string(//testcase/@name)"), name + ", seed 1");

    const nlohmann::json runs = json_in("out/failures.json")["groups"][0]["runs"];
    ASSERT_EQ(runs.size(), 3U);
    EXPECT_EQ(shell("ls out/failures | wc -l").out, "2\n");
    EXPECT_FALSE(runs[2].contains("folder"));
    EXPECT_FALSE(runs[1].contains("remark")) << runs[1];
    const std::string kept = runs[1]["folder"];
    EXPECT_THAT(kept, StartsWith("out/failures/1--______"));
    for (const char* file : {"/script.verbs", "/trace.jsonl.zst", "/waves.fst", "/result.json"}) {
        EXPECT_TRUE(has(kept + file)) << file;
    }

    const std::string command = runs[2]["command"];
    EXPECT_THAT(junit("out", "string((//failure)[3])"), HasSubstr("Reproduce: " + command + '\n'));
    const Exit again = shell(command + " --json");
    EXPECT_EQ(again.code, 1) << command << again.err;
    const nlohmann::json alone = nlohmann::json::parse(again.out);
    EXPECT_EQ(alone["groups"][0]["runs"], nlohmann::json::array({all["groups"][0]["runs"][2]}));
    EXPECT_EQ(alone["cases"][0]["set"], all["cases"][0]["set"]);
    EXPECT_FALSE(has("injected"));
}

TEST_F(Regress, RunsEachTraceOnceAndNamesWhereOneDiverges) {
    result("run suites/short.json --trace -o recorded");
    shell(
        R"(zstd -dc recorded/trace.jsonl.zst >suites/good.jsonl && head -n 40 suites/good.jsonl >suites/cut.jsonl &&
             sed '0,/"ack_request":1/s//"ack_request":0/' suites/good.jsonl >suites/changed.jsonl)");
    write("suites/traces.json",
          R"({"seeds": 5, "cases": [{"name": "good", "trace": "../recorded/trace.jsonl.zst"},
        {"name": "changed", "trace": "changed.jsonl"}, {"name": "cut", "trace": "cut.jsonl", "rtl": "none"}]})");
    const nlohmann::json all = result("regress suites/traces.json --seed 9 -o out", 1);
    EXPECT_EQ(all["counts"]["runs"], 3);
    EXPECT_EQ(all["cases"][0]["counts"]["pass"], 1);
    ASSERT_EQ(all["groups"].size(), 2U);
    EXPECT_THAT(all["groups"][0]["signature"].get<std::string>(),
                AllOf(StartsWith("fail: divergence at"), HasSubstr("ack_request")));
    EXPECT_THAT(all["groups"][1]["signature"].get<std::string>(),
                StartsWith("fail: the trace is cut off after line N"));
    EXPECT_TRUE(has("out/failures/2-changed/waves.fst"));
    const nlohmann::json changed = json_in("out/failures.json")["groups"][0]["runs"][0];
    EXPECT_FALSE(changed.contains("remark")) << changed;
    EXPECT_EQ(shell(changed["command"]).code, 1);
}

TEST_F(Regress, KeepsNoFilesOfRunsThatPass) {
    result("regress suites/mixed.json --case random -o out");
    EXPECT_EQ(shell("LC_ALL=C ls out | xargs").out,
              "failures.json host.json junit.xml plan.json result.json stormsim.job.json stormsim.journal\n");
}

TEST_F(Regress, FailsIfNothingRuns) {
    EXPECT_EQ(result("regress empty.json -o none", 1)["failures"][0], "nothing ran: the suite has no cases");
    EXPECT_EQ(junit("none", "count(//failure)"), "1");
    EXPECT_EQ(result("regress suites/mixed.json --shard 10/10", 1)["failures"][0],
              "nothing ran: shard 10/10 holds none of the 9 runs");
}

TEST_F(Regress, ATimeoutIsAnErrorWhichTheSameCommandTriesAgain) {
    const std::string command = "regress suites/mixed.json --case clean --set workload.messages=20000 -o out";
    EXPECT_EQ(result(command + " --timeout 1ms", 4)["counts"]["error"], 2);
    EXPECT_EQ(junit("out", "concat(count(//error), count(//failure))"), "20");
    EXPECT_TRUE(has("out/failures/1-clean-seed1"));
    EXPECT_EQ(result(command)["counts"]["pass"], 2);
    EXPECT_FALSE(has("out/failures/1-clean-seed1"));
}

TEST_F(Regress, ResumesWhatIsMissingAndRefusesAnotherRegression) {
    result("regress suites/mixed.json -j 1 -o out", 3);
    const std::string whole = read("out/result.json");
    shell("cd out && rm -r result.json failures && sed -i '7,$d' stormsim.journal");
    EXPECT_THAT(stormsim("regress suites/mixed.json -o out").err, HasSubstr("6 runs done and 3 to do"));
    EXPECT_EQ(read("out/result.json"), whole);
    EXPECT_TRUE(has("out/failures/3-dead_link-seed1/result.json"));

    expect_refusal("regress suites/mixed.json -o out --seeds 1",
                   R"(case clean, seeds: was "1..2", now "1..1")");
    expect_refusal("regress suites/mixed.json -o out --shard 1/2", "--shard");
    write("suites/short.json", R"({"workload": {"size": "3KiB", "messages": 10}})");
    expect_refusal("regress suites/mixed.json -o out", "case clean, inputs");
    EXPECT_EQ(read("out/result.json"), whole);
    result("regress suites/mixed.json -o out --force --case clean");
    EXPECT_FALSE(has("out/failures"));
}

TEST_F(Regress, InterruptedItLeavesNoProcessAndNoGreenResult) {
    write("script.sh",
          "set -eu; '" STORMSIM_PROGRAM R"sh(' regress suites/mixed.json --case clean -j 2 -o out \
            --set workload.messages=1e12 &
        command=$!
        trap 'kill -9 $(jobs -p) 2>/dev/null || true' EXIT
        until [[ $(wc -w </proc/$command/task/$command/children) == 2 ]]; do ((SECONDS < 100)); sleep 0.02; done
        workers=$(</proc/$command/task/$command/children)
        kill $command
        wait $command || test $? = 143
        for worker in $workers; do test ! -e /proc/$worker; done)sh");
    const Exit exit = shell("bash script.sh");
    EXPECT_EQ(exit.code, 0) << exit.err;
    EXPECT_FALSE(has("out/result.json"));
    EXPECT_EQ(junit("out", R"(count(//failure[@type="missing"]))"), "2");
}

TEST_F(Regress, GivesTheSameResultUnderSlurm) {
    const Exit exit =
        shell("'" STORMSIM_SOURCE_DIR "/testbenches/jobs/testing/with_slurm.sh' '" STORMSIM_PROGRAM
              "' regress suites/mixed.json --executor slurm --keep 1 -o farm");
    if (exit.code == 77) {
        GTEST_SKIP() << exit.err;
    }
    ASSERT_EQ(exit.code, 3) << exit.err;
    EXPECT_THAT(exit.out,
                AllOf(HasSubstr("3 x fail: "), HasSubstr("files in farm/failures/4-stuck-seed1\n")));
    EXPECT_EQ(read("farm/result.json"), stormsim("regress suites/mixed.json --json").out);
    EXPECT_TRUE(has("farm/failures/4-stuck-seed1/trace.jsonl.zst"));
}

}  // namespace
}  // namespace stormsim
