// A limit on the size of files stands in for a full disk, since it needs no privilege.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <map>

#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

using ::testing::HasSubstr;

using FolderContents = std::map<std::string, std::string>;

class FailedWrites : public ::testing::Test, protected Workspace {
  protected:
    FailedWrites() {
        write("few.json", R"({"workload": {"messages": 30, "size": 4096}})");
        write("suite.json",
              R"({"rtl": "none", "seeds": 2, "cases": [{"name": "a", "scenario": "few.json"}]})");
    }

    FolderContents files_in(const std::string& folder) const {
        FolderContents files;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(*this / folder)) {
            files[entry.path().lexically_relative(*this / folder)] = entry.is_directory() ? "" : read(entry);
        }
        return files;
    }

    Exit with_files_of_at_most(std::size_t bytes, const std::string& arguments) const {
        return shell(fmt::format("prlimit --fsize={} '{}' {}", bytes, STORMSIM_PROGRAM, arguments));
    }
};

TEST_F(FailedWrites, WhicheverFileLacksItsLastByteTheEarlierResultStays) {
    ASSERT_EQ(stormsim("run few.json --trace -o traced").code, 0);
    ASSERT_EQ(stormsim("regress suite.json -o night").code, 0);
    ASSERT_EQ(stormsim("run few.json --set workload.size=64 -o out").code, 0);
    ASSERT_EQ(stormsim("report out").code, 0);
    const FolderContents earlier = files_in("out");
    const std::pair<const char*, const char*> cases[] = {
        {"run few.json", "scenario.json"},
        {"run few.json", "result.json"},
        {"run few.json --pcap", "wire.pcap"},
        {"run few.json --trace", "trace.jsonl.zst"},
        {"run few.json --timeline", "timeline.json"},
        {"trace export traced/trace.jsonl.zst --block cstorm", "storm_layout_pkg.sv"},
        {"merge night", "result.json"},
        {"report traced", "report.html"},
        {"rtl build --rtl crc --copy-to", ""}};
    for (const auto& [command, file] : cases) {
        SCOPED_TRACE(command);
        std::size_t bytes = 4096;
        std::string arguments = fmt::format("{} out", command);
        if (*file != '\0') {
            ASSERT_EQ(stormsim(fmt::format("{} --force -o whole", command)).code, 0);
            bytes = read(fmt::format("whole/{}", file)).size() - 1;
            arguments = fmt::format("{} --force -o out", command);
        }
        const Exit exit = with_files_of_at_most(bytes, arguments);
        EXPECT_EQ(exit.code, 4);
        EXPECT_THAT(exit.err, HasSubstr("File too large"));
        EXPECT_TRUE(files_in("out") == earlier);
    }
}

TEST_F(FailedWrites, WavesThatAreNotWholeAreAnError) {
    const std::string command = "cosim few.json --rtl cstorm --waves -o ";
    ASSERT_EQ(stormsim(command + "whole").code, 0);
    const std::size_t bytes = read("whole/waves.fst").size();
    ASSERT_GT(bytes, 2 * read("whole/result.json").size());
    const Exit exit = with_files_of_at_most(bytes - 100, command + "out");
    EXPECT_EQ(exit.code, 4);
    EXPECT_THAT(exit.err, HasSubstr(".fst: cannot write it: File too large"));
    EXPECT_FALSE(std::filesystem::exists(*this / "out"));
}

TEST_F(FailedWrites, ASweepOrARegressionHasNoResultUntilItIsResumed) {
    const std::pair<const char*, const char*> cases[] = {{"sweep few.json --seeds 2", "results.csv"},
                                                         {"regress suite.json", "failures.json"}};
    for (const auto& [command, file] : cases) {
        SCOPED_TRACE(command);
        ASSERT_EQ(stormsim(fmt::format("{} -o whole", command)).code, 0);
        // The first fails as the folder is opened, and the second, if the journal is the largest file, later.
        for (const std::size_t bytes : {std::size_t{200}, read("whole/stormsim.journal").size() - 10}) {
            shell("rm -rf out");
            EXPECT_EQ(with_files_of_at_most(bytes, fmt::format("{} -o out", command)).code, 4);
            EXPECT_FALSE(std::filesystem::exists(*this / "out/result.json"));
            EXPECT_EQ(stormsim(fmt::format("{} -o out", command)).code, 0);
            EXPECT_EQ(read(fmt::format("out/{}", file)), read(fmt::format("whole/{}", file)));
            EXPECT_EQ(read("out/result.json"), read("whole/result.json"));
        }
        shell("rm -r whole");
    }
}

TEST_F(FailedWrites, AKilledRunLeavesTheEarlierResult) {
    ASSERT_EQ(stormsim("run few.json --pcap -o out").code, 0);
    const FolderContents earlier = files_in("out");
    for (const int signal : {SIGKILL, SIGTERM}) {
        const Exit exit = shell(
            fmt::format("'{}' run few.json --set workload.messages=100000000 --pcap --trace -o out --force & "
                        "while kill -0 $! && ! test -s out/stormsim.partial/wire.pcap; do sleep 0.01; done; "
                        "kill -{} $!; wait $!",
                        STORMSIM_PROGRAM, signal));
        EXPECT_EQ(exit.code, 128 + signal);
        std::filesystem::remove_all(*this / "out/stormsim.partial");
        EXPECT_TRUE(files_in("out") == earlier);
    }
}

TEST_F(FailedWrites, NothingOfAnUnfinishedSweepOrAnOldReportStaysBesideANewResult) {
    ASSERT_EQ(stormsim("sweep few.json --seeds 1 -o out").code, 0);
    ASSERT_EQ(stormsim("report out").code, 0);
    shell("rm out/result.json out/host.json; touch out/mine.txt");
    ASSERT_EQ(stormsim("run few.json -o out --force").code, 0);
    EXPECT_EQ(shell("ls out").out, "earlier-report.html\nhost.json\nmine.txt\nresult.json\nscenario.json\n");

    ASSERT_EQ(stormsim("report out").code, 0);
    ASSERT_EQ(stormsim("sweep few.json --seeds 1 -o out --force").code, 0);
    EXPECT_FALSE(std::filesystem::exists(*this / "out/report.html"));
}

TEST_F(FailedWrites, AFullOrClosedStandardOutputIsAnError) {
    for (const char* command : {"run few.json --json", "--version"}) {
        for (const char* redirection : {">/dev/full", ">&-"}) {
            const Exit exit = stormsim(fmt::format("{} {}", command, redirection));
            EXPECT_EQ(exit.code, 4) << command << redirection;
            EXPECT_THAT(exit.err, ::testing::StartsWith("stormsim: error: cannot write to standard output"));
        }
    }
}

}  // namespace
}  // namespace stormsim
