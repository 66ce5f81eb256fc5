#include <fmt/core.h>

#include "rtl_bridge/bridge.h"
#include "testbenches/coverage/collectors.h"
#include "testbenches/regress/testing/farm.h"

namespace stormsim {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The list of coverage.json that holds a site; empty if none does.
std::string list_with(const nlohmann::json& coverage, const std::string& block, const std::string& name,
                      const std::string& text = "") {
    for (const char* list : {"holes", "excluded", "covered"}) {
        for (const nlohmann::json& site : coverage[list]) {
            if (site["block"] == block && site["name"] == name && (text.empty() || site["text"] == text)) {
                return list;
            }
        }
    }
    return "";
}

std::string dat_point(const char* page, const char* name, u32 line, u64 count) {
    return fmt::format("C '\1f\2a.sv\1l\2{}\1n\0023\1page\2{}\1o\2{}\1h\2top' {}\n", line, page, name, count);
}

std::vector<std::string> sites_of(const Coverage& coverage) {
    std::vector<std::string> sites;
    for (const auto& [site, points] : coverage.sites()) {
        sites.push_back(fmt::format("{} {} {}", site.name, points.marks, points.text));
    }
    return sites;
}

TEST(RtlCoverage, JoinsSizesReadsBothFormsOfToggleAndLeavesOutTheInitialState) {
    const Manifest manifest{.name = "crc", .sources = {{"a.sv", "logic [W-1:0] q;\r\n\tif  (q)\r\n"}}};
    const std::string by_chance = dat_point("v_branch/a", "if", 2, 1);
    Coverage coverage;
    add_rtl_points(
        coverage, {&manifest,
                   by_chance + dat_point("v_branch/a", "else", 2, 9) + dat_point("v_toggle/a", "q[0]", 1, 2) +
                       dat_point("v_toggle/a", "q[1]", 1, 1),
                   by_chance});
    EXPECT_THAT(sites_of(coverage), ElementsAre("else 1 if (q)", "if 0 if (q)", "q 10 logic [W-1:0] q;"));

    std::string wider = dat_point("v_branch/a__W4", "if", 2, 1);
    for (const auto& [name, count] :
         {std::pair("q[2]:0->1", 1), {"q[2]:1->0", 1}, {"q[3]:0->1", 1}, {"q[3]:1->0", 0}}) {
        wider += dat_point("v_toggle/a__W4", name, 1, count);
    }
    Coverage other;
    add_rtl_points(other, {&manifest, wider});
    EXPECT_NE(coverage.merge(other.packed()), "");
    EXPECT_EQ(coverage.merge(other.packed()), "");
    EXPECT_THAT(sites_of(coverage), ElementsAre("else 1 if (q)", "if 1 if (q)", "q 1010 logic [W-1:0] q;"));
}

class Covered : public Farm {
  protected:
    Covered() {
        write("clean.verbs", "write 4KiB\n");
        write("lost.verbs", "write 4KiB\ndrop frame 2\n");
        write("failing.verbs", "read 64\nexpect frames.dropped = 9\n");
    }

    void write_suite(const std::string& coverage, const std::string& more_cases = "") const {
        write("suite.json", fmt::format(R"({{"rtl": "none", "coverage": {}, "cases": [
            {{"name": "clean", "script": "clean.verbs", "seeds": 6}}, {{"name": "lost", "script": "lost.verbs"}}{}]}})",
                                        coverage, more_cases));
    }
};

TEST_F(Covered, ARunShowsWhatItDidNotReachAndGivesTheSameResult) {
    nlohmann::json measured = result("run clean.verbs --coverage -o clean");
    EXPECT_EQ(result("run lost.verbs --coverage -o lost")["coverage"]["handler_paths"]["points"],
              measured["coverage"]["handler_paths"]["points"]);
    measured.erase("coverage");
    EXPECT_EQ(measured, result("run clean.verbs"));

    for (const auto& [folder, list] : {std::pair("clean", "holes"), {"lost", "covered"}}) {
        const nlohmann::json coverage = json_in(std::string(folder) + "/coverage.json");
        EXPECT_EQ(list_with(coverage, "sent", "write_middle"), "covered");
        EXPECT_EQ(list_with(coverage, "sent", "read_request"), "holes");
        EXPECT_EQ(list_with(coverage, "received", "nak_sequence_error"), list);
        EXPECT_EQ(list_with(coverage, "xstorm", "rewind_send"), list);
        EXPECT_EQ(list_with(coverage, "tstorm", "receive_request: false",
                            "if (packet.headers.psn == responder.expected)"),
                  list);
    }
}

TEST_F(Covered, ShardsMergeToTheSameBytesAndOnlyPassingRunsCount) {
    write_suite("{}", R"(, {"name": "failing", "script": "failing.verbs"})");
    result("regress suite.json --coverage --keep 0 -o whole", 1);
    result("regress suite.json --coverage --keep 0 --shard 1/2 -o one");
    result("regress suite.json --coverage --keep 0 --shard 2/2 -o two", 1);
    result("merge two one -o merged", 1);
    EXPECT_EQ(read("merged/coverage.json"), read("whole/coverage.json"));
    EXPECT_EQ(read("merged/result.json"), read("whole/result.json"));
    EXPECT_EQ(list_with(json_in("whole/coverage.json"), "recovery", "gap"), "covered");
    EXPECT_EQ(list_with(json_in("whole/coverage.json"), "sent", "read_request"), "holes");
    EXPECT_LT(read("whole/stormsim.journal").size(), read("whole/coverage.json").size());

    // As after a kill, with the first run's record alone.
    ASSERT_EQ(shell("sed -i 2,\\$d whole/stormsim.journal && rm whole/result.json whole/coverage.json").code,
              0);
    result("regress suite.json --coverage --keep 0 -o whole", 1);
    EXPECT_EQ(read("merged/coverage.json"), read("whole/coverage.json"));
    expect_refusal("regress suite.json -o whole", "--coverage");
}

TEST_F(Covered, GoalsDecideTheVerdictAndExclusionsAreChecked) {
    write_suite(R"({"goals": {"protocol_events": "100%", "rtl_lines": 0.5}})");
    EXPECT_EQ(stormsim("regress suite.json").code, 0);
    EXPECT_EQ(stormsim("regress suite.json --coverage --case lost").code, 0);
    EXPECT_THAT(result("regress suite.json --coverage -o out", 1)["failures"],
                ElementsAre(HasSubstr("the goal for protocol_events is 100%, and coverage is"),
                            "the goal for rtl_lines is 50%, and none was reached"));

    write_suite(R"({"goals": {"protocol_events": "100%"}, "exclusions": "rules/waived.json"})");
    std::string exclusions = R"({"exclusions": [
        {"kind": "handler_paths", "file": "retry.cpp", "text": "gone", "reason": "a"},
        {"kind": "protocol_events", "block": "recovery", "name": "gap", "reason": "b"})";
    const nlohmann::json before = json_in("out/coverage.json");
    for (const nlohmann::json& hole : before["holes"]) {
        if (hole["kind"] == "protocol_events") {
            exclusions +=
                fmt::format(R"(, {{"kind": "protocol_events", "block": {}, "name": {}, "reason": "c"}})",
                            hole["block"].dump(), hole["name"].dump());
        }
    }
    write("rules/waived.json", exclusions + "]}");
    const std::string journal = read("out/stormsim.journal");
    EXPECT_THAT(result("regress suite.json --coverage -o out")["warnings"],
                ElementsAre("waived.json:2: the exclusion is stale: it matches nothing",
                            HasSubstr("waived.json:3: the exclusion was hit")));
    EXPECT_EQ(read("out/stormsim.journal"), journal);
    EXPECT_EQ(list_with(json_in("out/coverage.json"), "sent", "read_request"), "excluded");

    write_suite(R"({"exclusions": [{"kind": "rtl_lines", "text": "default"}]})");
    expect_refusal("regress suite.json", "\"reason\"");
    write_suite(R"({"goals": {"rtl_lines": 95}})");
    expect_refusal("regress suite.json", "out of range");
}

}  // namespace
}  // namespace stormsim
