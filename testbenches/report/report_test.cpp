#include "testbenches/report/report.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "models/io/scratch_folder.h"
#include "testbenches/report/format.h"
#include "testbenches/report/output_folder.h"

namespace stormsim {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

Report concluded(Report report) {
    conclude(report);
    return report;
}

Report lock_step(u64 compared_by_tstorm, u64 compared_by_cstorm, bool named) {
    return concluded({.lock_step = true,
                      .rtl = {{"tstorm", {.compared = compared_by_tstorm}, named},
                              {"cstorm", {.compared = compared_by_cstorm}, named}}});
}

TEST(Verdict, NothingComparedFails) {
    EXPECT_EQ(lock_step(5, 5, true).verdict, Verdict::Pass);
    EXPECT_EQ(lock_step(5, 0, true).verdict, Verdict::Fail);
    EXPECT_EQ(lock_step(0, 0, false).verdict, Verdict::Fail);
    EXPECT_EQ(concluded({.lock_step = true}).verdict, Verdict::Fail);

    const Report under_all = lock_step(5, 0, false);
    EXPECT_EQ(under_all.verdict, Verdict::Pass);
    EXPECT_THAT(under_all.run.warnings, ElementsAre(HasSubstr("cstorm was not exercised")));
}

TEST(Verdict, MismatchFailsAndIsReported) {
    const Report report = concluded(
        {.run = {.status = RunStatus::Stopped},
         .lock_step = true,
         .rtl = {{"xstorm", {.compared = 9, .mismatches = 1}}},
         .first_mismatch = Mismatch{.block = "xstorm", .difference = {"context.psn", "0x5", "0x6"}}});
    const auto json = nlohmann::json::parse(result_json(report));
    EXPECT_EQ(json["status"], "fail");
    EXPECT_EQ(json["cosim"]["blocks"]["xstorm"]["mismatches"], 1);
    EXPECT_EQ(json["cosim"]["first_mismatch"]["block"], "xstorm");
    EXPECT_EQ(json["cosim"]["first_mismatch"]["model"], "0x5");
    EXPECT_EQ(json["cosim"]["first_mismatch"]["rtl"], "0x6");
    EXPECT_FALSE(json.contains("goodput_gbps"));
    EXPECT_THAT(summary(report, {}),
                AllOf(HasSubstr("context.psn"), HasSubstr("0x6"), HasSubstr("status: fail")));
}

TEST(Verdict, WarnsOfEstimatedCosts) {
    Report report;
    report.run.nodes[0].xstorm.activations = 1000;
    report.run.rates.emplace();
    report.run.nodes[1].cstorm = {.activations = 1000, .uncalibrated = 20};
    EXPECT_THAT(concluded(report).run.warnings, IsEmpty());
    report.run.nodes[1].cstorm.uncalibrated = 22;
    EXPECT_THAT(concluded(report).run.warnings, ElementsAre(HasSubstr("1.1% of activations")));
}

TEST(Verdict, WarnsOfAnotherImagesTableOnlyIfItGivesTime) {
    Report report{.image = ImageHash{1}, .cost_table_image = ImageHash{2}};
    EXPECT_THAT(concluded(report).run.warnings, ElementsAre(HasSubstr("stormsim calibrate")));
    for (const StormId storm : kStorms) {
        report.rtl.push_back({name_of(storm), {.activations = 1}});
    }
    EXPECT_THAT(concluded(report).run.warnings, IsEmpty());
}

TEST(ResultJson, HoldsStatisticsByNodeAndBlock) {
    Report report;
    report.run.latency = Latency{.p50 = 1500ns, .p99 = 2us, .max = 3us};
    report.run.frames.retransmitted = 7;
    report.run.nodes[1].context_cache.miss_rate = {1, 4};
    report.run.nodes[0].pcie.bytes_read = 2_KiB;
    const auto json = nlohmann::json::parse(result_json(concluded(report)));
    EXPECT_EQ(json["latency_ns"]["p50"], 1500);
    EXPECT_EQ(json["frames"]["retransmitted"], 7);
    EXPECT_EQ(json["nodes"][0]["context_cache"]["miss_rate"], 0);
    EXPECT_EQ(json["nodes"][1]["context_cache"]["miss_rate"], 0.25);
    EXPECT_EQ(json["nodes"][0]["pcie"]["bytes_read"], 2048);
}

TEST(Format, RoundsForReading) {
    EXPECT_EQ(with_commas(999), "999");
    EXPECT_EQ(with_commas(1'234'567), "1,234,567");
    EXPECT_EQ(rounded(23.1449), "23.14");
    EXPECT_EQ(rounded(0.000441432), "0.0004414");
    EXPECT_EQ(rounded(0.0), "0");
    EXPECT_EQ(rounded(2500ns), "2.500 us");
    EXPECT_EQ(rounded(61s), "61.00 s");
}

TEST(OutputFolder, ChangesNothingWithoutACommit) {
    const ScratchFolder scratch;
    scratch.write("old/scenario.json", "old");
    OutputFolder(scratch / "old", true, {}).write("scenario.json", "new");
    EXPECT_EQ(scratch.read("old/scenario.json"), "old");
    EXPECT_EQ(std::distance(fs::directory_iterator(scratch / "old"), {}), 1);

    OutputFolder(scratch / "new/inner/", false, {}).write("scenario.json", "new");
    EXPECT_FALSE(fs::exists(scratch / "new"));
}

TEST(OutputFolder, ForceRemovesOnlyWhatAnEarlierRunWrote) {
    const ScratchFolder scratch;
    {
        OutputFolder first(scratch / "out", false, {});
        first.write("wire.pcap", "frames");
        first.commit("first", 0);
    }
    scratch.write("out/waves.fst", "the user's own");
    EXPECT_THAT([&] { OutputFolder(scratch / "out", false, {}); },
                ThrowsMessage<InputError>(HasSubstr("--force")));
    OutputFolder(scratch / "out", true, {}).commit("second", 0);
    EXPECT_EQ(scratch.read("out/result.json"), "second");
    EXPECT_FALSE(fs::exists(scratch / "out/wire.pcap"));
    EXPECT_TRUE(fs::exists(scratch / "out/waves.fst"));
}

TEST(OutputFolder, NeverReplacesAnInput) {
    const ScratchFolder scratch;
    OutputFolder folder(scratch / ".", true,
                        {InputFile::read(scratch.write("scenario.json", "mine"), 1_KiB)});
    EXPECT_THAT([&] { folder.write("scenario.json", "resolved"); },
                ThrowsMessage<InputError>(HasSubstr("input")));
    folder.write("scenario.json", "mine");
    folder.commit("result", 0);
    EXPECT_EQ(scratch.read("scenario.json"), "mine");
}

TEST(OutputFolder, RefusesASecondRunButNotWhatAKilledOneLeft) {
    const ScratchFolder scratch;
    scratch.write("out/stormsim.partial/wire.pcap", "half");
    OutputFolder first(scratch / "out", false, {});
    EXPECT_THAT([&] { OutputFolder(scratch / "out", true, {}); },
                ThrowsMessage<InputError>(HasSubstr("another run")));
    first.commit("result", 0);
    EXPECT_EQ(scratch.read("out/result.json"), "result");
    EXPECT_FALSE(fs::exists(scratch / "out/wire.pcap"));
}

}  // namespace
}  // namespace stormsim
