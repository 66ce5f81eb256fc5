#include "testbenches/replay/trace_workspace.h"

namespace stormsim {
namespace {

using IwarpTrace = TraceWorkspace;

constexpr const char* kIwarpWrites = "protocol=iwarp workload.size=3000 workload.messages=6";

TEST_F(IwarpTrace, AWrongByteOrALostSegmentDivergesWhateverTheTiming) {
    const Lines lines = lines_of(record(kIwarpWrites));
    const std::size_t segment =
        find_last(lines, R"({"channel": "frame_out", "node": 0, "fields": {"payload_bytes": 1448}})");
    const std::size_t placed =
        find_last(lines, R"({"channel": "dma_write", "node": 1, "purpose": "payload"})");
    for (const std::string chip : {" --channels edge", kSlowerChip, kFasterChip}) {
        for (const std::size_t victim : {segment, placed}) {
            Lines edited = lines;
            flip_byte(edited[victim], victim == segment ? 100 : 0);
            EXPECT_EQ(divergence(save(edited) + chip)["line"], victim + 1) << chip;
        }
        Lines edited = lines;
        edited.erase(edited.begin() + static_cast<std::ptrdiff_t>(segment));
        EXPECT_EQ(divergence(save(edited) + chip)["channel"], "frame_out") << chip;
    }
}

TEST_F(IwarpTrace, ALossyOneReplaysExactlyAndNeverDivergesUnderOtherTiming) {
    const std::string trace =
        record("protocol=iwarp link.loss=3% workload.op=read workload.size=4KiB workload.messages=40");
    const Line same = result("replay " + trace)["replay"];
    EXPECT_EQ(same["content"], "match");
    EXPECT_EQ(same["timing"], "exact");
    for (const char* chip : {kSlowerChip, kFasterChip}) {
        EXPECT_EQ(result("replay " + trace + chip)["replay"]["divergences"], 0) << chip;
    }
}

TEST_F(IwarpTrace, DiffComparesTheStreamAndNotItsSegments) {
    const std::string first = record(kIwarpWrites, "first");
    const std::string recut =
        record(kIwarpWrites + std::string(" tcp.nagle=true pcie.read_latency=2us link.loss=5%"), "recut");
    EXPECT_EQ(result("trace diff " + first + ' ' + recut)["diff"]["same_timing"], false);
    const std::string other =
        record(kIwarpWrites + std::string(" iwarp.version=consortium link.delay=1us"), "other");
    EXPECT_EQ(result("trace diff " + first + ' ' + other, 1)["diff"]["differences"], 1);
    EXPECT_THAT(stormsim("trace show " + first + " --qp 2 --block frame_in").out,
                ::testing::HasSubstr("TCP SYN ACK qp 2"));
}

}  // namespace
}  // namespace stormsim
