#include "testbenches/jobs/job_folder.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "models/base/input_error.h"
#include "models/io/scratch_folder.h"

namespace stormsim {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Journals : public ::testing::Test, protected ScratchFolder {
  protected:
    fs::path path = *this / "journal";
};

TEST_F(Journals, AJobsLastRecordComesBackByteForByte) {
    const std::string awkward("a\nb\\n\\\r\0\xff ", 10);
    {
        Journal journal(path, Journal::Mode::Append);
        journal.append(7, "first");
        journal.append(2, "");
        journal.append(7, awkward);
        EXPECT_EQ(journal.read(7), awkward);
        EXPECT_THROW(Journal(path, Journal::Mode::Append), InputError);
    }
    const Journal journal(path, Journal::Mode::Read);
    EXPECT_THAT(journal.jobs(), ElementsAre(2, 7));
    EXPECT_EQ(journal.read(2), "");
    EXPECT_EQ(journal.read(7), awkward);
}

TEST_F(Journals, ACutOrAFlippedByteAnywhereLosesOnlyThatRecord) {
    Journal(path, Journal::Mode::Append).append(0, "zero");
    const std::size_t start = read("journal").size();
    Journal(path, Journal::Mode::Append).append(11, "eleven");
    const std::string whole = read("journal");
    for (std::size_t at = start; at < whole.size(); ++at) {
        std::string flipped = whole;
        flipped[at] ^= 1;
        for (const std::string& damaged : {whole.substr(0, at), flipped}) {
            write("journal", damaged);
            Journal(path, Journal::Mode::Append).append(2, "two");
            const Journal journal(path, Journal::Mode::Read);
            ASSERT_THAT(journal.jobs(), ElementsAre(0, 2)) << damaged;
            EXPECT_EQ(journal.read(2), "two");
        }
    }
}

TEST_F(Journals, AWriteThatFindsNoRoomLeavesNoTrace) {
    Journal journal(path, Journal::Mode::Append);
    journal.append(0, "fits");
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit small{40, before.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    EXPECT_THROW(journal.append(1, std::string(100, 'x')), std::system_error);
    setrlimit(RLIMIT_FSIZE, &before);
    journal.append(2, "later");
    EXPECT_EQ(journal.read(2), "later");
    EXPECT_THAT(Journal(path, Journal::Mode::Read).jobs(), ElementsAre(0, 2));
}

class JobFolders : public ::testing::Test, protected ScratchFolder {
  protected:
    JobFolders() {
        JobFolder folder(output, manifest, {}, copies);
        folder.record(0, "done");
        folder.replace("table.csv", "rows");
        folder.finish("{}");
    }

    std::string refusal(const std::vector<InputFile>& inputs = {}) {
        try {
            const JobFolder folder(output, manifest, inputs, copies);
        } catch (const InputError& error) {
            return error.what();
        }
        return "none";
    }

    OutputRequest output{.folder = *this / "out"};
    JobManifest manifest{"sweep", {{"--seeds", "3"}, {"file", "not \xff UTF-8"}}, {"table.csv", "failures"}};
    std::map<std::string, std::string> copies = {{"scenario.json", "{}"}};
};

TEST_F(JobFolders, TheSameJobResumesAndOnlyOneCommandAtATime) {
    JobFolder folder(output, manifest, {}, copies);
    EXPECT_EQ(folder.journal().read(0), "done");
    EXPECT_THAT(refusal(), HasSubstr("another run is writing"));
    EXPECT_EQ(read(folder.private_copies() / "scenario.json"), "{}");
    EXPECT_TRUE(fs::exists(*this / "out/result.json"));
    folder.record(1, "more");
    EXPECT_FALSE(fs::exists(*this / "out/result.json"));
}

TEST_F(JobFolders, AnotherJobIsRefusedWithWhatDiffers) {
    manifest.facts["--seeds"] = "5";
    manifest.build = "newer";
    copies["scenario.json"] = "{ }";
    EXPECT_THAT(refusal(),
                ::testing::AllOf(HasSubstr(R"(--seeds: was "3", now "5")"), HasSubstr("another build"),
                                 HasSubstr("SHA-256 of scenario.json")));
    EXPECT_EQ(read("out/scenario.json"), "{}");
    EXPECT_EQ(read("out/table.csv"), "rows");

    write("out/stormsim.job.json", R"({"version": 2})");
    EXPECT_THAT(refusal(), HasSubstr("version 2 is not supported"));
    write("out/stormsim.job.json", "{");
    EXPECT_THAT(refusal(), HasSubstr("damaged"));
    fs::remove(*this / "out/stormsim.job.json");
    EXPECT_THAT(refusal(), HasSubstr("not empty"));
}

TEST_F(JobFolders, ForceDiscardsOnlyTheEarlierOutputs) {
    write("out/notes.txt", "mine");
    write("out/failures/1/trace", "earlier");
    manifest = {"regress", {}, {"junit.xml"}};
    output.force = true;
    const JobFolder folder(output, manifest, {}, copies);
    EXPECT_FALSE(folder.journal().has(0));
    for (const char* gone : {"out/table.csv", "out/failures", "out/result.json", "out/host.json"}) {
        EXPECT_FALSE(fs::exists(*this / gone)) << gone;
    }
    EXPECT_EQ(read("out/notes.txt"), "mine");
}

TEST_F(JobFolders, ForceSparesInputsAndUsersFolders) {
    output.force = true;
    manifest.facts.clear();
    EXPECT_THAT(refusal({{write("out/scenario.json", "// mine"), "// mine"}}),
                HasSubstr("replace this input"));
    EXPECT_THAT(refusal({{write("out/failures/1/case.json", "{}"), "{}"}}), HasSubstr("replace this input"));
    write("out/waves/mine.fst", "mine");
    manifest.outputs = {"waves"};
    EXPECT_THAT(refusal(), HasSubstr("replace this folder"));
    EXPECT_EQ(read("out/scenario.json"), "// mine");

    manifest.outputs.clear();
    EXPECT_EQ(refusal({{*this / "out/failures/1/case.json", "{}"}}), "none");
    EXPECT_EQ(read("out/failures/1/case.json"), "{}");
}

}  // namespace
}  // namespace stormsim
