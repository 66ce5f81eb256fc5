#include "testbenches/replay/trace_workspace.h"

namespace stormsim {
namespace {

using HostedTrace = TraceWorkspace;

/// Node 0 connects and sends, so between them each personality has both roles.
constexpr const char* kHostedPair = "protocol=iwarp nodes.0.personality=i40iw nodes.1.personality=nes ";
constexpr const char* kOtherHostedPair = "protocol=iwarp nodes.0.personality=nes nodes.1.personality=i40iw ";
constexpr const char* kHostedSends =
    "workload.op=send workload.size=1000 workload.qps=2 workload.messages=24";

TEST_F(HostedTrace, ReplaysExactlyAndMatchesUnderOtherTiming) {
    for (const auto& [pair, folder] : {std::pair{kHostedPair, "one"}, {kOtherHostedPair, "other"}}) {
        const std::string trace = record(std::string(pair) + kHostedSends, folder);
        const Line same = result("replay " + trace)["replay"];
        EXPECT_EQ(same["content"], "match") << pair;
        EXPECT_EQ(same["timing"], "exact") << pair;
        EXPECT_EQ(same["races"], 0) << pair;
        for (const char* chip : {kSlowerChip, kFasterChip}) {
            EXPECT_EQ(result("replay " + trace + chip)["replay"]["content"], "match") << pair << chip;
        }
    }
}

TEST_F(HostedTrace, AWrongEffectDivergesWhateverTheTiming) {
    const Lines lines = lines_of(record(std::string(kOtherHostedPair) + kHostedSends));
    for (const auto& [pattern, byte] :
         {std::pair{R"({"channel": "register", "node": 1})", 0},
          {R"({"channel": "dma_write", "node": 1, "purpose": "event", "cq": 0})", 16},
          {R"({"channel": "dma_write", "node": 1, "purpose": "raw"})", 20},
          {R"({"channel": "dma_write", "node": 1, "purpose": "completion"})", 0},
          {R"({"channel": "dma_write", "node": 0, "purpose": "completion"})", 8},
          {R"({"channel": "frame_out", "node": 0, "fields": {"tcp_flags": 2}})", 1}}) {
        Lines edited = lines;
        const std::size_t victim = find_last(lines, pattern);
        flip_byte(edited[victim], byte);
        for (const char* chip : {" --channels edge", kSlowerChip}) {
            EXPECT_EQ(divergence(save(edited) + chip)["line"], victim + 1) << pattern << chip;
        }
    }
}

TEST_F(HostedTrace, LossAndSkippedDoorbellsAreRacesAndNeverDivergences) {
    for (const auto& [settings, folder] :
         {std::pair{"link.loss=4% workload.size=4KiB workload.messages=30", "lossy"},
          {"i40iw.skip_doorbells=true workload.size=64 workload.messages=100", "skipping"}}) {
        const std::string trace = record(std::string("protocol=iwarp personality=i40iw ") + settings, folder);
        EXPECT_EQ(result("replay " + trace)["replay"]["timing"], "exact") << settings;
        for (const char* chip : {kSlowerChip, kFasterChip}) {
            EXPECT_EQ(result("replay " + trace + chip)["replay"]["divergences"], 0) << settings << chip;
        }
    }
}

TEST_F(HostedTrace, ShowsDiffsAndShrinks) {
    const std::string settings = std::string(kHostedPair) + kHostedSends;
    const std::string first = record(settings, "first");
    EXPECT_THAT(stormsim("trace show " + first + " --block register").out, ::testing::HasSubstr("done=0x1"));
    const std::string slower = record(settings + " pcie.read_latency=2us", "slower");
    EXPECT_EQ(result("trace diff " + first + ' ' + slower)["diff"]["same_timing"], false);
    const std::string other = record(settings + " workload.size=999", "other");
    EXPECT_EQ(result("trace diff " + first + ' ' + other, 1)["diff"]["differences"], 1);

    Lines lines = lines_of(first);
    flip_byte(lines[find_last(lines, R"({"channel": "dma_write", "node": 0, "purpose": "completion"})", 20)],
              8);
    EXPECT_LT(result("trace shrink " + save(lines) + " -o small")["shrink"]["records"], lines.size() / 2);
}

}  // namespace
}  // namespace stormsim
