#include "rtl_bridge/testing/planted_bugs.h"
#include "testbenches/replay/trace_workspace.h"

namespace stormsim {
namespace {

using TraceCommands = TraceWorkspace;

TEST_F(TraceCommands, ShowFiltersByQpBlockNodeAndTime) {
    const std::string trace = record(kMix);
    const Lines all = lines_of(trace);
    const u64 from =
        all[find_last(all, R"({"channel": "xstorm", "node": 0, "in": {"qp": 3}})", 9)]["time_ps"];
    const u64 to = all[find_last(all, R"({"channel": "xstorm", "node": 0, "in": {"qp": 3}})", 2)]["time_ps"];
    const std::string show =
        fmt::format("trace show {} --qp 3 --block xstorm --node 0 --from {}ps --to {}ps", trace, from, to);
    const std::string listing = stormsim(show).out;
    EXPECT_EQ(std::ranges::count(listing, '\n'), 8) << listing;

    // The first of them now carries its whole context.
    write("part.jsonl", stormsim(show + " --json").out);
    EXPECT_EQ(result("replay part.jsonl")["replay"]["compared"]["activations"], 8);
    EXPECT_EQ(stormsim("trace show --json " + trace).out, shell("zstdcat " + trace).out);
    EXPECT_THAT(stormsim("trace show --block xstrom " + trace).err, ::testing::HasSubstr("is not a channel"));
}

TEST_F(TraceCommands, DiffIgnoresTimingAndLossAndNamesTheFirstRealDifference) {
    const std::string first = record(kMix, "first");
    EXPECT_EQ(result("trace diff " + first + " " + first)["diff"]["same_timing"], true);
    for (const char* chip : {" pcie.read_latency=3us storm.clock=400MHz pcie.mps=128", " link.loss=10%"}) {
        shell("rm -rf second");
        const std::string second = record(kMix + std::string(chip), "second");
        for (const std::string& pair : {first + " " + second, second + " " + first}) {
            const Line diff = result("trace diff " + pair);
            EXPECT_EQ(diff["diff"]["same_timing"], false);
            EXPECT_THAT(diff["warnings"],
                        ::testing::ElementsAre(::testing::HasSubstr("only the edge was compared")));
        }
        Lines lines = lines_of(second);
        flip_byte(lines[find_last(lines, R"({"channel": "dma_write", "purpose": "payload"})", 3)], 7);
        EXPECT_THAT(result("trace diff " + save(lines) + " " + first, 1)["diff"]["first_difference"]["field"],
                    "data[7]");
    }

    Lines lines = lines_of(first);
    const std::size_t index = find_last(lines, R"({"in": {"message": "SendTurn"}})");
    lines[index]["in"]["body"]["doorbell"] = 99;
    const Line difference = result("trace diff " + first + " " + save(lines), 1)["diff"]["first_difference"];
    EXPECT_EQ(difference["field"], "in.SendTurn.doorbell");
    EXPECT_EQ(difference["second"], "0x63");
    EXPECT_EQ(difference["line"], index + 1);
}

TEST_F(TraceCommands, ShrinkKeepsOneQpAndTheFailure) {
    Lines lines = lines_of(
        record("workload.op=send workload.size=64 workload.qps=12 workload.depth=2 workload.messages=240"));
    flip_byte(lines[find_last(lines, R"({"purpose": "completion", "node": 1, "qp": 9})", 5)], 20);
    const Line before = divergence(save(lines));
    const Line small = result("trace shrink edited.jsonl -o small")["shrink"];
    EXPECT_EQ(small["qps"], 1);
    EXPECT_LT(small["records"], lines.size() / 40);
    const Line after = divergence("small/trace.jsonl.zst");
    for (const char* key : {"field", "trace", "model", "object", "node"}) {
        EXPECT_EQ(after[key], before[key]);
    }
    EXPECT_THAT(stormsim("trace shrink run/trace.jsonl.zst -o none").err,
                ::testing::HasSubstr("nothing to shrink"));
}

TEST_F(TraceCommands, ShrinkTurnsAMismatchIntoOneActivation) {
    const std::string trace = record(kMix);
    testing::write_microcode_with_bug(*this / "bug.elf");
    EXPECT_EQ(result("trace shrink " + trace + " --microcode bug.elf -o small")["shrink"]["records"], 1);
    EXPECT_EQ(
        result("cosim small/trace.jsonl.zst --microcode bug.elf", 1)["cosim"]["first_mismatch"]["field"],
        "context.producer");
    result("cosim small/trace.jsonl.zst");
}

TEST_F(TraceCommands, AnExportRunsInABenchOfItsOwnAndComesBack) {
    const std::string trace = record(kMix);
    const Line exported = result("trace export " + trace + " --block xstorm -o vectors")["export"];
    EXPECT_EQ(result("replay vectors/block.jsonl")["replay"]["compared"]["activations"],
              exported["activations"]);

    const Exit built = shell(
        "cd vectors && verilator --binary -O0 -Wno-fatal -Wno-lint -MAKEFLAGS 'OPT_FAST= OPT_GLOBAL=' -j 2 "
        "--top-module storm_vector_bench storm_layout_pkg.sv storm_vectors_pkg.sv storm_vector_bench.sv "
        "'" STORMSIM_SOURCE_DIR "/rtl_bridge/rtl/storm/storm_pkg.sv' -y '" STORMSIM_SOURCE_DIR
        "/rtl_bridge/rtl/storm'");
    ASSERT_EQ(built.code, 0) << built.err;
    const std::string bench = "cd vectors && obj_dir/Vstorm_vector_bench";
    EXPECT_THAT(shell(bench).out,
                ::testing::HasSubstr(exported["activations"].dump() + " activations as expected"));
    EXPECT_EQ(result("replay vectors/observed.jsonl")["replay"]["compared"]["activations"],
              exported["activations"]);
    EXPECT_EQ(result("trace diff vectors/block.jsonl vectors/observed.jsonl")["diff"]["compared"],
              exported["activations"]);

    // A storm with a fault: its image has AND where it should have OR.
    std::istringstream image(read("vectors/microcode.hex"));
    std::string faulty;
    for (u32 word = 0; image >> std::hex >> word;) {
        faulty += fmt::format("{:08x}\n", (word & 0xfe00707fU) == 0x6033 ? word ^ 0x1000U : word);
    }
    write("vectors/microcode.hex", faulty);
    EXPECT_NE(shell(bench).code, 0);
    EXPECT_EQ(divergence("vectors/observed.jsonl --allow-truncated")["block"], "xstorm");
}

}  // namespace
}  // namespace stormsim
