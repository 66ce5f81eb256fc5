#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "testbenches/sweep/sweep_folder.h"
#include "testbenches/sweep/testing/sweep_workspace.h"

namespace stormsim {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

using Sweeps = SweepWorkspace;

TEST_F(Sweeps, KilledHalfWayAndResumedItGivesTheSameFiles) {
    const Exit exit = script(R"sh(
        stormsim "${large[@]}" -o whole -j 2
        (($(rows whole) == points))
        stormsim "${large[@]}" -o cut -j 3 &
        await has_rows cut $((points / 2))
        kill -9 $!
        exits 137 wait $!
        await has_workers 0
        test ! -e cut/result.json
        printf '1234 5 {"cut' >>cut/stormsim.journal
        printf '9,wri' >>cut/results.csv
        stormsim "${large[@]}" -o cut
        (($(wc -l <cut/stormsim.journal) == points))
        cmp whole/results.csv cut/results.csv
        cmp whole/result.json cut/result.json)sh");
    EXPECT_EQ(exit.code, 0) << exit.err;
}

TEST_F(Sweeps, NoSignalLeavesAProcessOrARowBehind) {
    const Exit exit = script(R"sh(
        for signal in INT TERM HUP KILL; do
            env --default-signal stormsim sweep tiny.json --vary workload.messages=4,$endless -j 2 -o out &
            await has_rows out 1
            await has_workers 1
            kill -$signal $!
            exits $((128 + $(kill -l $signal))) wait $!
            [[ $signal == KILL ]] || has_workers 0
            await has_workers 0
            (($(rows out) == 1 && $(wc -l <out/stormsim.journal) == 1))
        done)sh");
    EXPECT_EQ(exit.code, 0) << exit.err;
    EXPECT_THAT(exit.err, HasSubstr("interrupted after 1 of 2 runs"));
}

TEST_F(Sweeps, APointIsTheRunThatItsCommandGives) {
    const std::string options = " --set workload.op=read --rtl xstorm --seed 5";
    result("sweep tiny.json --vary nodes.1.pcie.gen=4,2 --seeds 2 -o out" + options);
    const SweepFolder folder(*this / "out");
    EXPECT_EQ(folder.scenario_json(), read("out/scenario.json"));
    std::vector<SweepRun> runs;
    folder.for_each_run([&](const SweepRun& run) { runs.push_back(run); });
    ASSERT_EQ(runs.size(), 4U);
    EXPECT_EQ(folder.plan().axes.at(0).number(runs[2].indices.at(0)), 2);
    EXPECT_EQ(runs[3].seed, 6U);
    EXPECT_EQ(runs[2].result_json, stormsim("run tiny.json --set nodes.1.pcie.gen=2 --json" + options).out);
    EXPECT_THAT(read("out/results.csv"),
                AllOf(::testing::StartsWith("nodes.1.pcie.gen,seed,status,reason,"),
                      HasSubstr(",nodes.0.context_cache.miss_rate,"), HasSubstr("\r\n2,6,pass,,")));
}

TEST_F(Sweeps, PointsThatGoWrongAreRowsAndAFinishedSweepIsLeftAlone) {
    const std::string arguments =
        "sweep tiny.json --vary roce.path_mtu=4096,1024 --vary link.loss=1,0 --vary limits.stall=5ms,auto -j "
        "1 -o out";
    const nlohmann::json json = result(arguments, 4);
    EXPECT_EQ(json.at("counts"), nlohmann::json({{"pass", 2}, {"fail", 1}, {"hang", 1}, {"error", 4}}));
    EXPECT_THAT(read("out/results.csv"),
                AllOf(HasSubstr("\n4096,1,5e-03,1,error,\"invalid point: roce.path_mtu"),
                      ContainsRegex("\n1024,1,5e-03,1,hang,[^,]"), HasSubstr(",goodput_gbps,")));
    for (const auto& [index, code] : {std::pair{0, 2}, {4, 3}, {5, 1}}) {
        EXPECT_EQ(script(json.at("failed").at(index).at("reproduce")).code, code);
    }

    const std::string list = "stat -c '%n %i %y' out/*";
    const std::string before = shell(list).out;
    const Exit again = stormsim(arguments);
    EXPECT_EQ(again.code, 4);
    EXPECT_THAT(again.out, HasSubstr("2 pass, 1 fail, 1 hang, 4 error"));
    EXPECT_EQ(shell(list).out, before);
}

TEST_F(Sweeps, TimeoutsAndCrashesAreErrorsThatTheNextCommandTriesAgain) {
    const Exit exit = script(R"sh(
        stormsim sweep tiny.json --seeds 2 -o whole
        exits 4 stormsim sweep tiny.json --seeds 2 -o out --timeout 10us -j 2
        (($(grep -c ',error,passed the wall-time limit' out/results.csv) == 2))
        stormsim sweep tiny.json --seeds 2 -o out
        cmp whole/results.csv out/results.csv

        stormsim sweep tiny.json --vary workload.messages=$endless,4 -j 2 -o crash &
        await has_rows crash 1
        await has_workers 1
        kill -9 $(workers)
        exits 4 wait $!
        sed -n 2p crash/results.csv | grep ',error,killed by signal 9')sh");
    EXPECT_EQ(exit.code, 0) << exit.err;
}

TEST_F(Sweeps, FilesAreReadOnceAndTheirNamesStayText) {
    write("=it's $(a).txt", "100 0\n200 1\n");
    write("b.txt", "300 0\n400 1\n");
    const Exit exit = script(R"sh(
        sweep=(sweep tiny.json --vary "workload.size_cdf==it's \$(a).txt,b.txt" --seeds 3 -j 1)
        stormsim "${sweep[@]}" -o whole
        stormsim "${sweep[@]}" -o out &
        await has_rows out 1
        cp b.txt b.before
        echo junk | tee b.txt out/scenario.json out/varied-*
        wait $!
        cmp whole/results.csv out/results.csv
        exits 2 stormsim "${sweep[@]}" -o out
        mv b.before b.txt
        stormsim "${sweep[@]}" -o out
        cmp whole/scenario.json out/scenario.json)sh");
    EXPECT_EQ(exit.code, 0) << exit.err;
    EXPECT_THAT(exit.err, HasSubstr("SHA-256 of varied-2-size_cdf.txt"));
    EXPECT_THAT(read("out/results.csv"), HasSubstr("\n'=it's $(a).txt,1,pass,"));
}

TEST_F(Sweeps, AScriptKeepsItsOwnSettings) {
    write("a.verbs", "set link.mtu=4200\nwrite 8KiB\n");
    result("sweep a.verbs --vary pcie.gen=4 -o out");
    std::string swept;
    SweepFolder(*this / "out").for_each_run([&](const SweepRun& run) { swept = run.result_json; });
    EXPECT_EQ(swept, stormsim("run a.verbs --set pcie.gen=4 --json").out);
}

TEST_F(Sweeps, WithoutAFolderItPrintsItsTableAndLeavesNothing) {
    const Exit exit = script(
        "mkdir tmp; TMPDIR=tmp stormsim sweep tiny.json --vary workload.size=64,1KiB --seeds 2; rmdir tmp");
    EXPECT_EQ(exit.code, 0) << exit.err;
    EXPECT_THAT(exit.out, AllOf(ContainsRegex("1KiB +[0-9.]+ +[0-9.]+% .* warning 1\n"),
                                HasSubstr("too short to be steady")));
}

TEST_F(Sweeps, BadInputIsRefusedBeforeAnythingIsWritten) {
    write("a.verbs", "write 64");
    write("sizes.txt", "100 0\n200 1\n");
    for (const auto& [options, cause] : std::vector<std::pair<std::string, std::string>>{
             {"", "nothing to sweep"},
             {"--vary workload.qps=1,2 --set workload.qps=3", "also given by --set"},
             {"--vary seed=1,2 --seeds 2", "also given by --seed"},
             {"--vary workload.size=1,2 --set workload.size_cdf=sizes.txt", "only one of the two"},
             {"--vary workload.size_cdf=sizes.txt,absent.txt", "absent.txt: cannot read"},
             {"--vary workload.qps=1,2 --set roce.path_mtu=4096", "no point of the sweep is valid"},
             {"--vary workload.qps=1..1000 --seeds 1001", "at most a million"},
             {"--vary workload.script=a.verbs,b.verbs", "settings of its own"},
             {"--vary workload.qps=1,2 --set workload.script=a.verbs", "has no effect"},
             {"--seeds 0", "--seeds"},
             {"--seeds 2 --rtl nothing", "not a block"}}) {
        const Exit exit = stormsim("sweep tiny.json -o out " + options);
        EXPECT_EQ(exit.code, 2) << options;
        EXPECT_THAT(exit.err, HasSubstr(cause));
        EXPECT_FALSE(std::filesystem::exists(*this / "out"));
    }
    result("sweep tiny.json --seeds 1 -o out");
    EXPECT_THAT(stormsim("sweep tiny.json --seeds 1 -o out --set pcie.gen=4").err,
                HasSubstr(R"(pcie.gen: was "3", now "4")"));
}

}  // namespace
}  // namespace stormsim
