#include "testbenches/regress/testing/farm.h"

namespace stormsim {
namespace {

class Merge : public Farm {
  protected:
    /// Of three runs that pass.
    void run_shard(const std::string& shard, const std::string& folder,
                   const std::string& options = "") const {
        result(fmt::format("regress suites/mixed.json --case random --shard {} -o {} {}", shard, folder,
                           options));
    }
};

TEST_F(Merge, GivesTheResultOfOneRunWhereverTheShardsRan) {
    result("regress suites/mixed.json -o whole", 3);
    shell("mkdir -p other/checkout && cp -r suites other/checkout/renamed");
    const nlohmann::json part = result("regress suites/mixed.json --shard 1/3 -o a", 1);
    result("regress \"$PWD/other/checkout/renamed/mixed.json\" --shard 2/3 -o b", 1);
    shell("cd other/checkout/renamed && '" STORMSIM_PROGRAM
          "' regress mixed.json --shard 3/3 -o out; mv out ../../../c");
    EXPECT_EQ(part["partial"], true);
    EXPECT_EQ(part["shard"], R"({"index": 1, "count": 3, "runs_in_all": 9})"_json);
    EXPECT_EQ(part["counts"]["runs"], 3);
    EXPECT_EQ(junit("a", "string(/*/@name)"), "mixed, shard 1 of 3");

    EXPECT_EQ(result("merge c a b -o merged", 3)["partial"], false);
    EXPECT_EQ(read("merged/result.json"), read("whole/result.json"));
    EXPECT_EQ(junit("merged", "//@name | //@type | //@tests"),
              junit("whole", "//@name | //@type | //@tests"));
    EXPECT_EQ(json_in("merged/failures.json")["groups"][1]["runs"][0]["folder"], "c/failures/4-stuck-seed1");
}

TEST_F(Merge, ALostShardNeverLooksGreen) {
    run_shard("1/2", "a");
    run_shard("2/2", "b");
    shell(
        "mkdir hollow && cp -r b unfinished && rm unfinished/result.json && cp -r b cut && : "
        ">cut/stormsim.journal &&"
        "cp -r b torn && truncate -s 40 torn/result.json");
    EXPECT_EQ(result("merge a b -o merged")["counts"]["pass"], 3);
    const std::pair<const char*, const char*> cases[] = {
        {"a", "shard 2/2 is missing"},
        {"a absent", "absent does not exist"},
        {"a b absent", "absent does not exist"},
        {"a hollow", "hollow holds no shard"},
        {"hollow", "hollow holds no shard"},
        {"a unfinished", "shard 2/2 is unfinished, in unfinished"},
        {"a torn", "shard 2/2 is unfinished, in torn"},
        {"a cut", "no result for 1 of 3 runs"},
        {"a b a", "shard 1/2 is repeated: it was given 2 times"},
    };
    for (const auto& [folders, problem] : cases) {
        const nlohmann::json merged = result(fmt::format("merge {} -o merged --force", folders), 1);
        EXPECT_EQ(merged["failures"][0], problem);
        EXPECT_EQ(json_in("merged/result.json")["status"], "fail");
        EXPECT_EQ(junit("merged", R"(string(//failure[@type="incomplete"]/@message))"), problem);
    }
    EXPECT_EQ(result("merge b -o merged --force", 1)["counts"]["missing"], 2);
    EXPECT_EQ(junit("merged", R"(string(//testcase[failure/@type="missing"]/@name))"), "random, seed 40");
}

TEST_F(Merge, RefusesShardsOfAnotherRegression) {
    run_shard("1/2", "a");
    run_shard("2/2", "b");
    run_shard("2/2", "seeds", "--seed 41");
    run_shard("2/2", "options", "--set pcie.gen=4");
    run_shard("2/2", "rtl", "--rtl tstorm");
    run_shard("2/3", "thirds");
    shell(R"(cp -r b build && sed -i 's/"sources": "/&0/' build/stormsim.job.json)");
    shell("sed -i 's/\"messages\": 5/\"messages\": 6/' suites/mixed.json");
    run_shard("2/2", "suite");
    result("sweep suites/short.json --vary workload.qps=1,2 -o sweep");
    const std::pair<const char*, const char*> cases[] = {
        {"seeds", R"(seeds: was "40..42", now "41..43")"},
        {"options", R"(pcie.gen: was none, now "4")"},
        {"rtl", R"(RTL: was "none", now "tstorm")"},
        {"thirds", "--shard: was 1/2, now 2/3"},
        {"build", "another build"},
        {"suite", "case random, inputs"},
        {"sweep", "holds a sweep"},
    };
    for (const auto& [folder, message] : cases) {
        expect_refusal(fmt::format("merge a {} -o merged", folder), message);
    }
    EXPECT_FALSE(has("merged"));
    expect_refusal("merge a b -o a --force", "the output folder is among the shards");
    expect_refusal("merge a b -o seeds --force", "holds a sweep or a shard");
    expect_refusal("merge a b -o suites", "not empty");
}

}  // namespace
}  // namespace stormsim
