#include <gmock/gmock.h>

#include "testbenches/sweep/testing/sweep_workspace.h"

namespace stormsim {
namespace {

class Slurm : public SweepWorkspace {
  protected:
    /// Skips the test where no cluster can be started.
    void on_cluster(const std::string& body) const {
        const Exit exit = script(R"sh(
            queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
            )sh" + body,
                                 "'" STORMSIM_SOURCE_DIR "/testbenches/jobs/testing/with_slurm.sh'");
        if (exit.code == 77) {
            GTEST_SKIP() << exit.err;
        }
        EXPECT_EQ(exit.code, 0) << exit.err;
    }
};

TEST_F(Slurm, KilledHalfWayAndRobbedOfTasksItGivesTheSameFiles) {
    on_cluster(R"sh(
        stormsim "${large[@]}" -o whole
        out=$'%j \'it\'s\' "$(touch injected)"\n\\'
        stormsim "${large[@]}" -o "$out" --executor slurm &
        await has_rows "$out" $((points / 2 - sizes / 2))
        kill -9 $!
        exits 137 wait $!
        before=$(rows "$out")

        stormsim "${large[@]}" -o "$out" --executor slurm 2>log &
        await has_rows "$out" $((before + 1))
        second_array_runs() { [[ $(squeue --noheader --states=RUNNING --format=%F | tail -n 1) -gt 1 ]]; }
        await second_array_runs
        scancel --state=RUNNING --name=stormsim
        wait $!
        grep 'submitted again: [1-9].*CANCELLED' log
        cmp whole/results.csv "$out/results.csv"
        cmp whole/result.json "$out/result.json"
        (($(wc -l <"$out/stormsim.journal") == points))
        test ! -e "$out/stormsim.work" -a -z "$(find . -name injected)"
        await queue_is_empty)sh");
}

TEST_F(Slurm, NoWayOfEndingTheCommandLeavesItsArrayRunning) {
    on_cluster(R"sh(
        export SQUEUE_PARTITION=other
        queue_is_empty() { [[ -z $(env -u SQUEUE_PARTITION squeue --noheader) ]]; }
        sweep=(sweep tiny.json --set workload.messages=$endless --seeds 5 -j 1 -o out --executor slurm)
        for signal in INT KILL; do
            stormsim "${sweep[@]}" &
            await has_workers 1
            kill -$signal $!
            exits $((128 + $(kill -l $signal))) wait $!
            await queue_is_empty
            await has_workers 0
        done

        # As when its machine dies: the next command must clear up.
        stormsim "${sweep[@]}" &
        await has_workers 1
        kill -STOP $!
        kill -9 $(grep -l "^PPid:.$!\$" /proc/[0-9]*/status | cut -d / -f 3) $!
        exits 137 wait $!
        has_workers 1
        exits 4 stormsim "${sweep[@]}" --timeout 10us
        (($(grep -c 'wall-time limit' out/results.csv) == 5))
        await queue_is_empty)sh");
}

TEST_F(Slurm, AJobThatIsLostThreeTimesIsAnError) {
    on_cluster(R"sh(
        stormsim sweep tiny.json --vary workload.messages=$endless -o out --executor slurm &
        for _ in 1 2 3; do
            await has_workers 1
            scancel --name=stormsim
            await has_workers 0
        done
        exits 4 wait $!
        grep ',error,lost by the cluster' out/results.csv)sh");
}

// The test cluster keeps no accounts, so a wrapper refuses as one with a limit on submitted jobs does.
TEST_F(Slurm, ASubmitLimitAndAFailingSqueueLoseNothing) {
    write("bin/sbatch", R"sh(#!/bin/sh
        case "$*" in *--array=0-3*)
            echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy" \
                "(job submit limit, user's size and/or time limits)" >&2
            exit 1
        esac
        PATH=${PATH#*:} exec sbatch "$@")sh");
    write("bin/squeue", "#!/bin/sh\necho call >>calls; echo 'Socket timed out' >&2; exit 1");
    on_cluster(R"sh(
        exits 4 stormsim sweep tiny.json --seeds 4 -o out --executor slurm --slurm-arg=--partition=absent 2>log
        grep -i 'sbatch failed.*invalid partition' log

        chmod +x bin/*
        PATH=$PWD/bin:$PATH stormsim sweep tiny.json --seeds 4 -o out --executor slurm --slurm-arg --hold &
        asked_twice() { (($(wc -l <calls) >= 2)); }
        touch calls
        await asked_twice
        scontrol release "$(squeue --noheader --format=%F)"
        wait $!
        (($(rows out) == 4 && $(squeue --noheader --states=all --array | wc -l) == 2)))sh");
}

TEST_F(Slurm, WithoutItsCommandsTheErrorSaysSo) {
    const Exit exit =
        shell("PATH=/nonexistent '" STORMSIM_PROGRAM "' sweep tiny.json --seeds 2 --executor slurm -o out");
    EXPECT_EQ(exit.code, 4);
    EXPECT_THAT(exit.err, ::testing::HasSubstr("sbatch is not in PATH"));
}

}  // namespace
}  // namespace stormsim
