#include "testbenches/regress/case_record.h"

#include <csignal>

#include "testbenches/regress/evidence.h"
#include "testbenches/regress/testing/farm.h"

namespace stormsim {
namespace {

CaseRecord record_of(int code, const std::string& out, const std::string& err = "") {
    return CaseRecord::of({.code = code, .out = out, .err = err}, "/farm/dir 7/a.verbs");
}

TEST(Signature, DropsNumbersButNotTheDigitsOfNames) {
    EXPECT_EQ(without_numbers("node 0: message 1,024 at 0x1f3a, 1.5us late; crc32c of out[2]."),
              "node N: message N at N, N late; crc32c of out[N].");
}

TEST(Signature, OfADifferenceIsItsPlaceAndNotItsValues) {
    const CaseRecord mismatch =
        record_of(1, R"({"status": "fail", "failures": ["differs"], "cosim": {"first_mismatch":
        {"block": "xstorm", "field": "context.pages[3]", "model": "0x1", "rtl": "0x2", "handler": "send"}}})");
    EXPECT_EQ(mismatch.signature, "fail: mismatch at block xstorm, handler send, field context.pages[N]");
    EXPECT_EQ(mismatch.message, "differs: model 0x1, rtl 0x2");
    EXPECT_EQ(
        record_of(
            1, R"({"status": "fail", "replay": {"first_divergence": {"channel": "frames", "field": "psn"}}})")
            .signature,
        "fail: divergence at channel frames, field psn");
}

TEST(Signature, OfAHangIsItsCauseAndOfARefusalNamesNoFolder) {
    EXPECT_EQ(
        record_of(3, R"({"status": "hang", "failures": ["late"], "waiting": ["idle for 5 ms"]})").signature,
        "hang: idle for N ms");
    EXPECT_EQ(record_of(2, "", "stormsim: note: hello\nstormsim: /farm/dir 7/a.verbs:3: bad\n").message,
              "a.verbs:3: bad");
}

TEST(CaseVerdict, IsAnErrorUnlessResultAndExitCodeAgree) {
    const std::string pass = R"({"status": "pass"})";
    EXPECT_EQ(record_of(0, pass).verdict, Verdict::Pass);
    for (const CaseRecord& record :
         {record_of(0, ""), record_of(0, R"({"status": "pa)"), record_of(1, pass), record_of(99, pass),
          record_of(1, ""), record_of(0, R"({"status": "fail"})")}) {
        EXPECT_EQ(record.verdict, Verdict::Error);
    }
    const CaseRecord crash = CaseRecord::of(
        {.end = JobResult::End::Signalled, .code = SIGSEGV, .out = pass, .err = "at 0x7f"}, "a");
    EXPECT_EQ(crash.signature, "error: killed by signal N (SIGSEGV)");
    EXPECT_EQ(crash.details, "at 0x7f");
}

TEST(Evidence, SaysWhenTheSecondRunDiffers) {
    const auto failure = [](int psn) {
        return record_of(1, fmt::format(R"({{"status": "fail", "failures": ["PSN {}"]}})", psn));
    };
    EXPECT_EQ(remark_on(failure(1), failure(1)), "");
    EXPECT_THAT(remark_on(failure(1), failure(2)),
                ::testing::EndsWith("did not fail the same way, but with fail: PSN 2"));
    EXPECT_THAT(remark_on(failure(1), CaseRecord()), ::testing::HasSubstr("passed"));
}

using Junit = Farm;

TEST_F(Junit, SurvivesAnyBytes) {
    std::string bytes = "]]>\xef\xbf\xbe\xef\xbf\xbf\xed\xa0\x80";
    for (int byte = 0; byte < 256; ++byte) {
        bytes += static_cast<char>(byte);
    }
    Plan plan{.suite = bytes};
    plan.add({.name = bytes});
    Journal journal(*this / "journal", Journal::Mode::Append);
    journal.append(
        0, CaseRecord{Verdict::Error, 1.5, bytes, "a\n<b> & \"c\"\t\x1b\xff", bytes, bytes, bytes, bytes}
               .text());
    SuiteTally tally(plan, Shard());
    tally.add(journal, bytes);
    tally.add_problem(bytes);
    write("out/junit.xml", junit_xml(tally));
    EXPECT_EQ(junit("out", "string(//error/@message)"), "a\n<b> & \"c\"\t\ufffd\ufffd");
    EXPECT_EQ(junit("out", "concat(/*/@tests, /*/@failures, /*/@errors, /*/@time)"), "2111.500");
}

}  // namespace
}  // namespace stormsim
