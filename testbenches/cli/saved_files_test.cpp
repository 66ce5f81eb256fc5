// Every kind of text that the program reads, as editors and spreadsheets save it.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

using ::testing::HasSubstr;

constexpr const char* kBrief = R"({"workload": {"messages": 4, "size": 256}})";

struct FileKind {
    const char* name;
    const char* file;
    const char* prepare;  ///< Makes the clean file. To the shell, `stormsim` is the program
    const char* command;  ///< Prints a result that depends on the file
};

constexpr FileKind kFileKinds[] = {
    {"scenario", "f",
     R"(printf '// A comment\n{\n  "extends": "100g",\n  "workload": {"messages": 4, "size": "1 KiB"}\n}\n' >f)",
     "stormsim run f --json"},
    {"extended", "f",
     R"(cp "$VECTORS/presets/everest.json" f; sed 's/^{/{"extends": ".\/f", /' brief.json >top)",
     "stormsim run top --json"},
    {"script", "f.verbs", R"(cp "$VECTORS/scripts/fence.verbs" f.verbs)", "stormsim run f.verbs --json"},
    {"distribution", "f", R"(printf '0 0\n100 25\n4000 100\n' >f)",
     "stormsim run brief.json --set workload.size_cdf=f --json"},
    {"flows", "f", R"(printf '2\n0 1 3 100 2000 2.000001\n1 0 3 100 900 2.000002\n' >f)",
     "stormsim run empty.json --set workload.flow_file=f --json"},
    {"connections", "f", R"(printf 'Nodes 2\nConnections 1\n0->1 start 0 size 2000\n' >f)",
     "stormsim run empty.json --set workload.flow_file=f --json"},
    {"topology", "f", R"(printf '3 1 2\n0\n0 1 100Gbps 0.001ms 0\n0 2 10 Gbps 1000ns 0\n' >f)",
     "stormsim run brief.json --set fabric.topology_file=f --json"},
    {"costs", "f", R"(cp "$VECTORS/calibration/storm_costs.json" f)",
     "stormsim run brief.json --set storm.cost_table=f --json"},
    {"trace", "f", "stormsim run brief.json --trace -o run && zstd -dc run/trace.jsonl.zst >f",
     "stormsim trace show f --json"},
    {"packed_trace", "f", "stormsim run brief.json --trace -o run && zstd -dc run/trace.jsonl.zst >f",
     "zstd <f >f.zst && stormsim replay f.zst --json"},
    {"suite", "f",
     R"(printf '{\n  "rtl": "none",\n  "cases": [{"name": "a", "scenario": "brief.json"}]\n}\n' >f)",
     "stormsim regress f --json"},
    {"manifest", "crc/manifest.json", R"(cp -r "$VECTORS/../rtl_bridge/rtl/crc" .)",
     "stormsim mutate --list --rtl-manifest crc/manifest.json --json"},
    {"result", "run/result.json", "stormsim run brief.json -o run",
     "stormsim report run && cat run/report.html"},
    {"resolved", "run/scenario.json", "stormsim run brief.json -o run",
     "stormsim report run && cat run/report.html"},
    {"job", "night/stormsim.job.json",
     R"(echo '{"rtl": "none", "cases": [{"name": "a", "scenario": "brief.json"}]}' >f; stormsim regress f -o night)",
     "stormsim merge night -o merged --force --json"},
};

std::string with_each(const std::string& text, char letter, const std::string& replacement) {
    std::string result;
    bool is_quoted = false;
    for (const char each : text) {
        is_quoted = is_quoted != (each == '"') && each != '\n';
        each == letter&& !is_quoted ? result += replacement : result += each;
    }
    return result;
}

class SavedFiles : public ::testing::Test, protected Workspace {
  protected:
    SavedFiles() { write("brief.json", kBrief); }

    Exit script(const std::string& commands) const {
        return shell(fmt::format(R"(VECTORS='{}/vectors'; stormsim() {{ '{}' "$@"; }}; {})",
                                 STORMSIM_SOURCE_DIR, STORMSIM_PROGRAM, commands));
    }

    /// Without the hashes of the inputs.
    std::string output_of(const std::string& command) const {
        const Exit exit =
            script(fmt::format("({}) >all.txt && sed -E 's/[0-9a-f]{{64}}//' all.txt", command));
        EXPECT_EQ(exit.code, 0) << exit.err;
        return exit.out;
    }
};

class SavedKind : public SavedFiles, public ::testing::WithParamInterface<FileKind> {};

TEST_P(SavedKind, GivesTheResultOfTheCleanFileOrNamesTheCause) {
    const FileKind& kind = GetParam();
    ASSERT_EQ(script(kind.prepare).code, 0);
    const std::string clean = read(kind.file);
    const std::string expected = output_of(kind.command);
    ASSERT_FALSE(expected.empty());

    const std::string unended = clean.substr(0, clean.find_last_not_of('\n') + 1);
    const std::pair<const char*, std::string> forms[] = {
        {"a byte order mark, CRLF and no last newline", "\xef\xbb\xbf" + with_each(unended, '\n', "\r\n")},
        {"tabs and blank lines", '\n' + with_each(with_each(clean, ' ', "\t"), '\n', " \n\t\n\n")}};
    for (const auto& [form, text] : forms) {
        write(kind.file, text);
        EXPECT_TRUE(output_of(kind.command) == expected) << form;
    }

    std::string wide = "\xff\xfe";
    for (const char letter : clean) {
        wide += {letter, '\0'};
    }
    write(kind.file, wide);
    const Exit exit = script(kind.command);
    EXPECT_EQ(exit.code, 2);
    EXPECT_THAT(exit.err, HasSubstr("UTF-16"));
}

INSTANTIATE_TEST_SUITE_P(All, SavedKind, ::testing::ValuesIn(kFileKinds),
                         [](const auto& each) { return each.param.name; });

TEST_F(SavedFiles, ADistributionMayEndAtOneOrAHundredAndComeFromASpreadsheet) {
    const std::string command = "stormsim run brief.json --set workload.size_cdf=f --json";
    write("f", "0 0\n100 25\n4000 100\n");
    const std::string expected = output_of(command);
    for (const char* text :
         {"0;0\r100;0.25\r4000;1\r", "\"0\",\"0\"\n\"100\",\"25\"\n\"4000\",\"100\"\n,\n"}) {
        write("f", text);
        EXPECT_EQ(output_of(command), expected) << text;
    }
}

TEST_F(SavedFiles, WhatWouldBeMisreadIsRefused) {
    ASSERT_EQ(script("stormsim run brief.json -o run && stormsim sweep brief.json --seeds 1 -o sweep").code,
              0);
    const std::pair<const char*, const char*> cases[] = {
        {R"(printf '1,,,,,\n0,1,3,100,,2.5\n' >f; stormsim run empty.json --set workload.flow_file=f)",
         "f:2: a cell is empty"},
        {R"(printf '0;0\n100;0,25\n4000;1\n' >f; stormsim run brief.json --set workload.size_cdf=f)",
         "f:2: expected two numbers"},
        {R"(printf '{"format": "stormsim-trace"}\r{"time_ps": 0}\r' >f; stormsim replay f)", "a CR alone"},
        {R"(printf 'write\033[2J 8' >f.verbs; stormsim run f.verbs)", R"("write\x1b[2j")"},
        {"sed -i s,25Gb/s,40Gb/s, run/scenario.json; stormsim report run",
         "scenario.json: the file has changed"},
        {"sed -i s,25Gb/s,40Gb/s, sweep/scenario.json; stormsim report sweep",
         "scenario.json: the file has changed"}};
    for (const auto& [command, message] : cases) {
        const Exit exit = script(command);
        EXPECT_EQ(exit.code, 2) << command;
        EXPECT_THAT(exit.err, HasSubstr(message));
    }
}

TEST_F(SavedFiles, ASweepResumesFromItsJournalAndNotFromItsTable) {
    const std::string sweep = "stormsim sweep brief.json --seeds 2 -o sweep";
    ASSERT_EQ(script(sweep).code, 0);
    const std::string table = read("sweep/results.csv");
    write("sweep/results.csv", with_each(table, ',', ";"));
    shell(R"(sed -i 's/$/\r/' sweep/stormsim.journal)");
    EXPECT_THAT(script(sweep).err, HasSubstr("stormsim.journal: 2 lines cut off or changed"));
    EXPECT_EQ(read("sweep/results.csv"), table);
}

}  // namespace
}  // namespace stormsim
