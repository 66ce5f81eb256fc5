#include "testbenches/replay/trace_workspace.h"

namespace stormsim {
namespace {

using TraceFile = TraceWorkspace;

TEST_F(TraceFile, EveryLineFitsThePublishedSchema) {
    if (shell("/usr/bin/python3 -c 'import jsonschema'").code != 0) {
        GTEST_SKIP() << "python3-jsonschema is missing";
    }
    Lines lines = lines_of(record_script("send 100\nread 100\ndelay dma_read 1 by=1us\n"));
    Line schema = Line::parse(std::ifstream(STORMSIM_SOURCE_DIR "/schemas/trace.schema.json"));
    schema["items"]["oneOf"] = schema["oneOf"];
    schema.erase("oneOf");
    write("schema.json", schema.dump());
    const auto validate = [&] {
        write("lines.json", Line(lines).dump());
        return shell("/usr/bin/python3 -m jsonschema -i lines.json schema.json");
    };
    const Exit whole = validate();
    EXPECT_EQ(whole.code, 0) << whole.err.substr(0, 1000);

    lines = {lines[0], lines[find_last(lines, R"({"purpose": "completion"})")]};
    lines[1].erase("cq");
    EXPECT_EQ(validate().code, 1);
    EXPECT_THAT(stormsim("replay " + save(lines)).err,
                ::testing::HasSubstr("edited.jsonl:2: cq: is missing"));
}

TEST_F(TraceFile, ACutReplaysUpToThereAndFailsUnlessAllowed) {
    const std::string trace = record("workload.messages=6");
    const u64 whole = result("replay " + trace)["replay"]["records"];
    shell("head -c $(($(wc -c <" + trace + ") / 2)) " + trace + " >cut.jsonl.zst; zstdcat " + trace +
          " >all.jsonl; head -c 1000000 all.jsonl >mid_line.jsonl; head -n -1 all.jsonl >no_end.jsonl");
    for (const std::string cut : {"cut.jsonl.zst", "mid_line.jsonl", "no_end.jsonl"}) {
        const Line failed = result("replay " + cut, 1);
        EXPECT_THAT(failed["failures"], ::testing::ElementsAre(::testing::HasSubstr("cut off after line")))
            << cut;
        for (const char* chip : {"", kFasterChip}) {
            const Line allowed = result("replay " + cut + " --allow-truncated" + chip)["replay"];
            EXPECT_EQ(allowed["content"], "match") << cut;
            EXPECT_EQ(allowed["truncated"], true);
        }
        EXPECT_GT(failed["replay"]["records"], whole / 10);
        result("trace diff all.jsonl " + cut, 1);
        result("trace diff all.jsonl " + cut + " --allow-truncated");
    }
}

TEST_F(TraceFile, AsOtherToolsSaveItGivesTheSameResult) {
    const std::string trace = record(kMix);
    const Line expected = result("replay " + trace)["replay"];
    shell("zstdcat " + trace +
          R"sh( >plain.jsonl; (printf '\357\273\277'; sed 's/$/\r/' plain.jsonl) >windows.jsonl;
        head -c -1 plain.jsonl >unterminated.txt; (cat plain.jsonl; echo; echo ' ') >blank.jsonl;
        (head -n 9 plain.jsonl | zstd; tail -n +10 plain.jsonl | zstd -19) >two_frames.zst;
        sed -E 's/"data":"([0-9a-f]*)"/"data": "\U\1"/; s/"node":1/"node":"0x1"/' plain.jsonl >capitals.jsonl)sh");
    for (const std::string name : {"plain.jsonl", "windows.jsonl", "unterminated.txt", "blank.jsonl",
                                   "two_frames.zst", "capitals.jsonl"}) {
        EXPECT_EQ(result("replay " + name)["replay"], expected) << name;
    }
    EXPECT_EQ(result("cosim unterminated.txt --rtl cstorm")["replay"]["content"], "match");
}

TEST_F(TraceFile, BadInputIsRefusedWithItsPlaceAndCause) {
    const std::string header =
        R"({"format":"stormsim-trace","version":1,"nodes":[0],"channels":["mmio","dma_read"]})"
        "\n";
    const std::string write_to_bar = R"({"time_ps":0,"channel":"mmio","address":528,)";
    for (
        const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
            {"", "the trace is empty"},
            {"{}\n", "bad.jsonl:1: not a trace"},
            {R"({"format":"stormsim-trace","version":2,"new":1})", "version: 2 is not supported"},
            {R"({"format":"stormsim-trace","version":1,"nodes":[0],"channels":["mmoi"]})",
             R"(the nearest is "mmio")"},
            {R"({"format":"stormsim-trace","version":1,"nodes":[0],"channels":[],"parameters":{"pcie.gen":9}})",
             "bad.jsonl:1: pcie.gen"},
            {header + "\n{\"time_ps\":\n{}\n", "bad.jsonl:3: each line must be one JSON object"},
            {header + write_to_bar + R"("data":"0100010"})",
             "bad.jsonl:2: data: must be two hexadecimal digits"},
            {header + write_to_bar + R"("data":"01"})", "four or eight bytes"},
            {header + write_to_bar + R"("dta":"01000100"})", R"(unknown key "dta"; the nearest is "data")"},
            {header + R"({"time_ps":-1,"channel":"mmio"})", "time_ps: must be a whole number"},
            {header + "{\"end\":true,\"time_ps\":0}\n" + header,
             "bad.jsonl:3: a line follows the end record"},
            {header + "{\"note\":" + std::string(100, '[') + std::string(100, ']') + "}\n", "deeper than 16"},
            {header + std::string((1U << 20U) + 1, ' '),
             "bad.jsonl:2: the line is longer than the limit of 1048576 bytes"}}) {
        write("bad.jsonl", text);
        const Exit exit = stormsim("replay bad.jsonl -o out");
        EXPECT_EQ(exit.code, 2) << cause;
        EXPECT_THAT(exit.err, ::testing::HasSubstr(cause));
        EXPECT_FALSE(std::filesystem::exists(*this / "out"));
    }
    EXPECT_THAT(stormsim("run bad.jsonl").err, ::testing::HasSubstr("use replay or cosim"));
}

TEST_F(TraceFile, DamagedCompressedDataIsNotTakenForACut) {
    const std::string trace = record("workload.messages=2");
    std::string bytes = read(trace);
    bytes.back() ^= 1;
    write("damaged.zst", bytes);
    EXPECT_THAT(stormsim("replay damaged.zst --allow-truncated").err, ::testing::HasSubstr("damaged"));
}

TEST_F(TraceFile, MemoryDoesNotGrowWithLength) {
#ifdef STORMSIM_SANITIZED
    GTEST_SKIP() << "the sanitizer holds on to freed memory";
#endif
    const auto peaks = [&](u32 messages) {
        const std::string folder = std::to_string(messages);
        result("replay " + record("workload.size=64 workload.messages=" + folder, folder) + " -o replay" +
               folder);
        return std::array<double, 2>{Line::parse(read(folder + "/host.json"))["peak_rss_bytes"],
                                     Line::parse(read("replay" + folder + "/host.json"))["peak_rss_bytes"]};
    };
    const auto shorter = peaks(2000);
    const auto longer = peaks(6000);
    EXPECT_LT(longer[0], 1.1 * shorter[0]);
    EXPECT_LT(longer[1], 1.1 * shorter[1]);
}

}  // namespace
}  // namespace stormsim
