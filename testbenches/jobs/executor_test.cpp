#include "testbenches/jobs/executor.h"

#include <gmock/gmock.h>

#include <map>

#include "models/base/input_error.h"
#include "models/io/process.h"
#include "models/io/scratch_folder.h"
#include "testbenches/jobs/shell_words.h"
#include "testbenches/jobs/slurm_client.h"
#include "testbenches/jobs/slurm_spool.h"
#include "testbenches/jobs/slurm_task.h"

namespace stormsim {
namespace {

using End = JobResult::End;
using ::testing::EndsWith;

/// Jobs are shell scripts.
class Jobs : public ::testing::Test, protected ScratchFolder {
  protected:
    Batch batch_of(const std::vector<std::string>& scripts) {
        Batch batch{
            .arguments =
                [scripts](u64 job) {
                    return std::vector<std::string>{"-c", scripts[job]};
                },
            .finished = [this](u64 job,
                               const JobResult& result) { EXPECT_TRUE(results.emplace(job, result).second); },
            .scratch = *this / "scratch",
            .directory = *this / "",
            .program = "/bin/sh"};
        for (u64 job = 0; job < scripts.size(); ++job) {
            batch.jobs.push_back(job);
        }
        return batch;
    }

    std::map<u64, JobResult> results;
};

TEST_F(Jobs, EachWayToEndIsToldApart) {
    ASSERT_TRUE(Executor({}).run(batch_of(
        {"echo out; echo err >&2; exit 3", "kill -SEGV $$", "kill -KILL $$", "seq 200000; seq 200000 >&2"})));
    EXPECT_EQ(describe_end(results[0]), "exited with code 3");
    EXPECT_EQ(results[0].out, "out\n");
    EXPECT_EQ(results[0].err, "err\n");
    EXPECT_EQ(describe_end(results[1]), "killed by signal 11 (SIGSEGV)");
    EXPECT_EQ(describe_end(results[2]), "killed by signal 9 (SIGKILL)");
    EXPECT_EQ(results[3].out.size(), 1'288'895U);
    EXPECT_THAT(results[3].err, EndsWith("199999\n200000\n"));
    EXPECT_LE(results[3].err.size(), 16384U);
}

TEST_F(Jobs, TimeoutEndsAJobAndItsChildren) {
    // The lock is free again only when the child that inherited it is gone.
    ASSERT_TRUE(Executor({.timeout = "300ms"}).run(batch_of({"exec 9>held; flock 9; sleep 1000 & wait"})));
    EXPECT_EQ(results.at(0).end, End::TimedOut);
    EXPECT_EQ(run_to_end({"flock", {"--wait", "60", *this / "held", "true"}}).code, 0);
}

TEST_F(Jobs, AsManyRunAtOnceAsAskedAndNoMore) {
    const std::string meet = "touch $$; until [ $(ls | wc -l) -ge 3 ]; do sleep 0.01; done";
    ASSERT_TRUE(Executor({.jobs = "3", .timeout = "1min"}).run(batch_of({meet, meet, meet})));
    EXPECT_EQ(describe_end(results.at(0)), "exited with code 0");

    results.clear();
    ASSERT_TRUE(Executor({.jobs = "1"})
                    .run(batch_of(std::vector<std::string>(4, "mkdir alone && sleep 0.02 && rmdir alone"))));
    for (u64 job = 0; job < 4; ++job) {
        EXPECT_EQ(results.at(job).code, 0);
    }
}

TEST_F(Jobs, BadOptionsAreRefused) {
    for (const ExecutorRequest& request :
         std::vector<ExecutorRequest>{{.jobs = "0"},
                                      {.jobs = ""},
                                      {.jobs = "-1"},
                                      {.executor = "lsf"},
                                      {.timeout = "0"},
                                      {.timeout = ""},
                                      {.timeout = "1:30"},
                                      {.timeout = "9999h"},
                                      {.slurm_arguments = {"--time=5"}},
                                      {.executor = "slurm", .slurm_arguments = {"--array=1-3"}},
                                      {.executor = "slurm", .slurm_arguments = {"--time=5", "night"}}}) {
        EXPECT_THROW(Executor{request}, InputError);
    }
    for (const char* timeout : {"90", "1.5s", "10 min", "10m", "2H", "5ms", "1e3"}) {
        EXPECT_NO_THROW(Executor({.timeout = timeout})) << timeout;
    }
    EXPECT_NO_THROW(
        Executor({.executor = "Slurm", .slurm_arguments = {"-p", "night", "--wait-all-nodes=1"}}));
}

TEST_F(Jobs, ShellWordsSurviveAShell) {
    const std::vector<std::string> words = {"",     "a b", "it's", "\"$(id)\"", "`x`;&|",
                                            "\n\\", "*",   "~",    "#",         "k=v"};
    std::string expected;
    for (const std::string& word : words) {
        expected += "<" + word + ">";
    }
    EXPECT_EQ(run_to_end({"/bin/sh", {"-c", "printf '<%s>' " + shell_words(words)}}).out, expected);
}

TEST_F(Jobs, ArraysKeepToEachLimitOfTheCluster) {
    EXPECT_EQ(largest_array("\nMaxArraySize            = 1001\nMaxJobCount             = 10000\n"), 1001U);
    EXPECT_EQ(largest_array("\nMaxArraySize = 1001\nMaxJobCount = 100\n"), 50U);
    EXPECT_EQ(largest_array("\nMaxArraySize = 1001\nSchedulerParameters = defer,max_array_tasks=7,x=1\n"),
              7U);
    EXPECT_THROW(largest_array("\nMaxArraySize = 0\n"), std::runtime_error);
}

TEST_F(Jobs, WhatAKilledCommandLeftOnTheClusterIsNotRunAgain) {
    const Batch batch = batch_of({"echo again", "echo again"});
    const Spool spool = Spool::create(batch);
    spool.put_slice("0.0", {.directory = "/", .jobs = {{1, {"-c", "printf %s \"$0\"", "1:\n\xff"}}}});
    ASSERT_TRUE(run_slurm_task(spool.folder(), "0.0"));
    write(spool.folder() / "results" / "0.1.0", "0 0 0 0.5\n9:cut");

    setenv("PATH", "/nonexistent", 1);  // NOLINT(concurrency-mt-unsafe): keeps it from any real cluster
    ASSERT_TRUE(Executor({}).run(batch));
    setenv("PATH", "/usr/bin:/bin", 1);  // NOLINT(concurrency-mt-unsafe)
    EXPECT_EQ(results[0].out, "again\n");
    EXPECT_EQ(results[1].out, "1:\n\xff");
    EXPECT_FALSE(std::filesystem::exists(batch.scratch));
}

TEST_F(Jobs, ATaskStopsWhenItsCommandShowsNoSignOfLife) {
    const Spool spool = Spool::create(batch_of({}));
    spool.put_slice("0.0", {.directory = spool.folder(),
                            .jobs = {{0, {"-c", "touch -d '6 minutes ago' lease; sleep 1000"}}}});
    EXPECT_FALSE(run_slurm_task(spool.folder(), "0.0"));
    EXPECT_TRUE(spool.has_ended("0.0"));
    spool.take_results([](u64 job, const JobResult&) { ADD_FAILURE() << "job " << job << " has a result"; });
}

}  // namespace
}  // namespace stormsim
