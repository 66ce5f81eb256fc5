#include <fmt/core.h>

#include "testbenches/regress/testing/farm.h"
#include "testbenches/run/rtl_builds.h"
#include "testbenches/scenario/parameters.h"
#include "testbenches/script/random_settings.h"
#include "testbenches/system/system_config.h"

namespace stormsim {
namespace {

/// The bundled doorbell target, as if it were the user's and had a FIFO of at most 256.
class OwnRtl : public Farm {
  protected:
    OwnRtl() {
        EXPECT_EQ(stormsim("rtl export -o rtl").code, 0);
        limit_fifo(256);
        write("own.json", R"({"cases": [{"name": "short", "scenario": "suites/short.json"},
            {"name": "looped", "scenario": "suites/short.json", "in_loop": true},
            {"name": "alone", "exercise": {"steps": 200}, "seeds": 2},
            {"name": "other", "scenario": "suites/short.json", "rtl": "cstorm"}]})");
    }

    void limit_fifo(u32 most) const {
        nlohmann::json manifest = json_in(kManifest);
        manifest["settings"]["doorbell.fifo"]["max"] = most;
        write(kManifest, manifest.dump());
    }

    static constexpr const char* kManifest = "rtl/doorbell/manifest.json";
    const std::string option_ = std::string(" --rtl-manifest ") + kManifest;
};

TEST_F(OwnRtl, IsPartOfWhatAResumedSweepOrRegressionAndAMergeCompare) {
    const std::string sweep = "sweep suites/short.json --vary doorbell.fifo=1,256 -o swept" + option_;
    result(sweep);
    EXPECT_THAT(read("swept/results.csv"), ::testing::HasSubstr("rtl.doorbell.cycles"));
    const nlohmann::json first = result("regress own.json --shard 1/2 -o one" + option_);
    EXPECT_EQ(first["cases"][0]["rtl"], "doorbell");
    EXPECT_EQ(first["cases"][1]["in_loop"], true);
    result("regress own.json --shard 2/2 -o two" + option_);
    EXPECT_EQ(result("merge one two -o both")["counts"]["pass"], 5);

    limit_fifo(300);
    expect_refusal(sweep, "the RTL for doorbell");
    expect_refusal("regress own.json --shard 1/2 -o one" + option_, "the RTL for doorbell");
    result("regress own.json --shard 2/2 -o two --force" + option_);
    expect_refusal("merge one two -o mixed", "the RTL for doorbell");
}

TEST_F(OwnRtl, ASettingThatItLacksIsRefusedBeforeAnythingRuns) {
    expect_refusal("sweep suites/short.json --vary nodes.1.doorbell.fifo=1,257 -o out" + option_,
                   "at most 256");
    expect_refusal("regress own.json --set doorbell.fifo=257 -o out" + option_, "at most 256");
    expect_refusal("regress own.json --rtl storms -o out" + option_, "no run has as RTL");
    limit_fifo(1);
    expect_refusal("regress own.json --case alone --seeds 20 -o out" + option_, "at most 1");
    EXPECT_FALSE(has("out"));
}

TEST_F(OwnRtl, ARunThatReadAnEditIsAnError) {
    RtlBuilds builds({*this / kManifest}, std::nullopt);
    builds.need("doorbell", {});
    builds.build({});
    const auto code = [&] {
        return builds
            .vetted("doorbell", {.end = JobResult::End::Exited,
                                 .out = stormsim("exercise --steps 10 --json" + option_).out})
            .code;
    };
    EXPECT_EQ(code(), 0);
    limit_fifo(300);
    EXPECT_EQ(code(), raw(Verdict::Error));
}

TEST_F(OwnRtl, HolesHaveTheirLinesAndMoreStimulusClosesThem) {
    const std::string command = "exercise --set doorbell.fifo=1 --coverage" + option_;
    const nlohmann::json much = result(command)["coverage"]["rtl_lines"];
    const nlohmann::json little = result(command + " --steps 10 -o little")["coverage"]["rtl_lines"];
    EXPECT_EQ(little["points"], much["points"]);
    EXPECT_GT(little["holes"], much["holes"]);
    const nlohmann::json coverage = json_in("little/coverage.json");
    for (const nlohmann::json& hole : coverage["holes"]) {
        if (hole["kind"] == "rtl_lines") {
            const Exit line = shell(fmt::format("sed -n {}p rtl/doorbell/{} | tr -s ' '", hole["line"].dump(),
                                                hole["file"].dump()));
            EXPECT_THAT(line.out, ::testing::HasSubstr(hole["text"]));
            EXPECT_NE(hole["text"], "");
        }
    }
}

TEST(RandomSizes, NeedFewBuildsAndIncludeTheSmallest) {
    for (const bool more : {false, true}) {
        std::map<std::string, std::set<std::string>> drawn;
        for (u64 seed = 0; seed < 200; ++seed) {
            for (const auto& [key, value] : script::drawn_settings({.more_sizes = more}, seed).values) {
                drawn[without_node(key)].insert(value);
            }
        }
        for (const Manifest& manifest : bundled_manifests()) {
            for (const auto& [key, rule] : manifest.settings) {
                if (rule.parameter) {
                    EXPECT_EQ(drawn[key].size(), more ? 2 : 1) << key;
                    const Parameter& parameter = *find_parameter(key);
                    EXPECT_TRUE(std::ranges::any_of(drawn[key], [&](const std::string& text) {
                        return parameter.parse(text) == parameter.min;
                    })) << key;
                }
            }
        }
    }
}

}  // namespace
}  // namespace stormsim
