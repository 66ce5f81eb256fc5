#include "testbenches/regress/testing/farm.h"

namespace stormsim {
namespace {

using ::testing::ElementsAre;

using SuiteFile = Farm;

TEST_F(SuiteFile, BadOnesAreRefusedWithTheirPlaceBeforeAnythingRuns) {
    write("suites/broken.json", "{\n\"link\": {\"rtae\": 1}}");
    write("suites/broken.verbs", "frobnicate\n");
    const std::pair<const char*, const char*> cases[] = {
        {R"({"name": "b", "scenario": "short.json", "seads": 2})",
         R"(bad.json:2: unknown key "seads"; the nearest is "seeds")"},
        {R"({"name": "a", "random": {}})", R"(the name "a" is taken by the case at suites/bad.json:1)"},
        {R"({"scenario": "short.json"})", R"(bad.json:2: cases.1: a case takes a "name")"},
        {R"({"name": "b", "scenario": "short.json", "random": {}})", R"(and one of "scenario")"},
        {R"({"name": "b\u0001", "random": {}})", "no control characters"},
        {R"({"name": " ", "random": {}})", "takes one value"},
        {R"("short.json")", "a case is an object"},
        {R"({"name": "b", "scenario": "absent.json"})",
         R"(bad.json:2: case "b": suites/absent.json: cannot read)"},
        {R"({"name": "b", "scenario": "broken.json"})", R"(suites/broken.json:2: unknown key "link.rtae")"},
        {R"({"name": "b", "script": "broken.verbs"})", "suites/broken.verbs:1"},
        {R"({"name": "b", "trace": "short.json"})", R"(case "b": suites/short.json:1)"},
        {R"({"name": "b", "trace": "."})", "not a regular file"},
        {R"({"name": "b", "trace": "short.json", "seeds": 2})", "a trace runs once"},
        {R"({"name": "b", "random": {"sise": 1}})", "bad.json:2"},
        {R"({"name": "b", "random": 5})", "takes an object"},
        {R"({"name": "b", "random": {}, "rtl": "ystorm"})", R"(cases.1.rtl: "ystorm" is not a block)"},
        {R"({"name": "b", "random": {}, "seeds": 0})", "out of range (1 to 1,000,000)"},
        {R"({"name": "b", "random": {}, "seeds": 1000000})", "1,000,001 runs, and the limit is 1,000,000"},
        {R"({"name": "b", "random": {}, "seed": 18446744073709551615, "seeds": 2})",
         "last seed is out of range"},
        {R"({"name": "b", "random": {}, "set": {"seed": 2}})", "use --seed"},
        {R"({"name": "b", "random": {}, "set": {"pcie": {"gen": 9}}})", "bad.json:2: pcie.gen:"},
        {R"({"name": "b", "scenario": "short.json", "set": {"workload.warmup": 10}})", "workload.warmup"},
    };
    for (const auto& [text, message] : cases) {
        write("suites/bad.json",
              fmt::format("{{\"cases\": [{{\"name\": \"a\", \"scenario\": \"short.json\"}},\n{}]}}", text));
        expect_refusal("regress suites/bad.json -o out", message);
    }
    write("suites/bad.json", R"({"version": 2, "groups": []})");
    expect_refusal("regress suites/bad.json -o out", R"("2" is not supported)");
    expect_refusal("regress suites/short.json -o out", R"(unknown key "workload")");
    EXPECT_FALSE(has("out"));
}

TEST_F(SuiteFile, BadOptionsAreRefused) {
    const std::pair<const char*, const char*> cases[] = {
        {"--case randon", R"(the nearest is "random")"},
        {"--case ''", R"(has no case "")"},
        {"--shard 0/2", "out of range (1 to 2)"},
        {"--shard 3/2", "out of range (1 to 2)"},
        {"--shard 2", "not of the form I/N"},
        {"--seeds 300000", "the limit is 1,000,000"},
        {"--seed -1", "--seed"},
        {"--set link.rtae=1", R"(--set: unknown key "link.rtae")"},
        {"--microcode empty.json", "applies to RTL only"},
        {"--microcode empty.json --rtl all", "empty.json"},
    };
    for (const auto& [options, message] : cases) {
        expect_refusal(fmt::format("regress suites/mixed.json -o out {}", options), message);
    }
    expect_refusal("regress suites/mixed.json --executor slurm", "needs -o");
    EXPECT_FALSE(has("out"));
}

TEST_F(SuiteFile, ACaseOverridesItsSuiteAndTheCommandLineOverridesBoth) {
    write("suites/sizes.txt", "0 0\n100 100\n");
    write("suites/layers.json",
          "\xef\xbb\xbf"
          R"({"name": "night", "seed": 7, "seeds": 2, "rtl": "None", // a comment
        "set": {"pcie.gen": 4, "workload": {"size": 64}},
        "cases": [{"name": "a", "scenario": "short.json"},
                  {"name": "b", "scenario": "short.json", "seeds": 1, "seed": 0,
                   "set": {"pcie": {"gen": 2}, "workload.size_cdf": "sizes.txt"}}]})");
    const nlohmann::json plain = result("regress suites/layers.json");
    EXPECT_EQ(plain["suite"], "night");
    EXPECT_EQ(plain["counts"]["pass"], 3);
    EXPECT_EQ(plain["cases"][0]["seed"], 7);
    EXPECT_EQ(plain["cases"][1]["seed"], 0);
    EXPECT_THAT(plain["cases"][0]["set"], ElementsAre("pcie.gen=4", "workload.size=64"));
    EXPECT_THAT(plain["cases"][1]["set"], ElementsAre("pcie.gen=2", "workload.size_cdf=sizes.txt"));

    const nlohmann::json forced =
        result("regress suites/layers.json --case b --seed 90 --seeds 2 --set link.loss=1", 1);
    EXPECT_EQ(forced["counts"]["runs"], 2);
    EXPECT_EQ(forced["groups"][0]["runs"][1]["seed"], 91);
}

TEST_F(SuiteFile, TheNightlyOneIsValidAndNamesEveryScenarioScriptAndTrace) {
    namespace fs = std::filesystem;
    const fs::path vectors = STORMSIM_SOURCE_DIR "/vectors";
    const std::string text = read(vectors / "suites/nightly.json");
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(vectors)) {
        const fs::path path = entry.path().lexically_relative(vectors);
        if ((path.parent_path() == "scenarios" && path.extension() == ".json") ||
            path.extension() == ".verbs" || path.string().find(".jsonl") != std::string::npos) {
            EXPECT_NE(text.find("../" + path.string()), std::string::npos) << "nightly.json lacks " << path;
        }
    }
    // The last of so many shards is empty, so it checks the suite and runs nothing.
    const nlohmann::json nightly =
        result(fmt::format("regress '{}/suites/nightly.json' --shard 99999/99999", vectors.string()), 1);
    EXPECT_GE(nightly["shard"]["runs_in_all"], 10'000);
}

}  // namespace
}  // namespace stormsim
