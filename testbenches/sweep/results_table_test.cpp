#include "testbenches/sweep/results_table.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "testbenches/sweep/sweep_tally.h"

namespace stormsim {
namespace {

TEST(ResultsTables, ColumnsAreThoseOfAllRunsInWhateverOrderTheyCome) {
    const std::vector<RunRecord> records = {
        RunRecord::parse(R"({"version": 1, "status": "error", "failures": ["=a", "b \"c\""]})").value(),
        RunRecord::parse(R"({"version": 1, "status": "hang", "failures": [], "waiting": ["stuck", "who"],
                             "nodes": [{"mac": {"sent": 0}}]})")
            .value(),
        RunRecord::parse(R"({"version": 1, "status": "pass", "warnings": ["one", "two"], "rate": -1.50e-3,
                             "cdf": [[1, 2], {"x": 3}], "late": {"p50": 2, "is": true}, "name": "@link",
                             "nodes": [{"mac": {"sent": 4, "list": [5]}}, {"mac": {"sent": 6}}]})")
            .value()};
    const SweepPlan plan{{Axis("link.delay=100ns")}, 1, 3};
    std::vector<u64> order = {0, 1, 2};
    do {
        ResultsTable table(plan);
        for (const u64 run : order) {
            table.admit(records[run]);
        }
        EXPECT_FALSE(table.admit(records[2]));
        EXPECT_EQ(
            table.header() + table.row(0, records[0]) + table.row(1, records[1]) + table.row(2, records[2]),
            "link.delay,seed,status,reason,version,rate,late.p50,late.is,name,nodes.0.mac.sent,"
            "nodes.1.mac.sent,warnings\r\n"
            "1e-07,1,error,\"'=a; b \"\"c\"\"\",1,,,,,,,\r\n"
            "1e-07,2,hang,stuck,1,,,,,0,,\r\n"
            "1e-07,3,pass,,1,-1.50e-3,2,true,'@link,4,6,one | two\r\n");
    } while (std::next_permutation(order.begin(), order.end()));
}

TEST(ResultsTables, TextIsNeverAFormula) {
    for (const std::string start : {"=", "+", "-", "@"}) {
        EXPECT_EQ(csv_text(start + "1"), "'" + start + "1");
    }
    EXPECT_EQ(csv_text("\t=1"), "\"'\t=1\"");
    EXPECT_EQ(csv_text("\r=1"), "\"'\r=1\"");
    EXPECT_EQ(csv_text("a,=1\n"), "\"a,=1\n\"");
    EXPECT_EQ(csv_text(""), "");
}

TEST(ResultsTables, AJobThatDidNotEndAsItsOutputSaysIsAnError) {
    const std::string passed = R"({"status": "pass"})";
    EXPECT_EQ(result_of_job({.out = passed}).second.verdict, Verdict::Pass);
    for (const JobResult& job :
         std::vector<JobResult>{{.code = 1, .out = passed},
                                {.out = passed.substr(0, passed.size() - 1)},
                                {.end = JobResult::End::Signalled, .code = 11, .out = passed},
                                {.end = JobResult::End::TimedOut, .out = passed}}) {
        const RunRecord record = result_of_job(job).second;
        EXPECT_EQ(record.verdict, Verdict::Error);
        EXPECT_EQ(record.reason, describe_end(job));
    }
}

TEST(ResultsTables, SpreadIsTheSampleStandardDeviation) {
    EXPECT_DOUBLE_EQ((Spread{{2, 4, 9}}.mean()), 5);
    EXPECT_DOUBLE_EQ((Spread{{1, 3, 5}}.standard_deviation()), 2);
    EXPECT_EQ((Spread{{0.1, 0.1, 0.1}}.standard_deviation()), 0);
}

}  // namespace
}  // namespace stormsim
