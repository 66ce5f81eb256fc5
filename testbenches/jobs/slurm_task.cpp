#include "testbenches/jobs/slurm_task.h"

#include <cstdio>
#include <map>

#include "models/io/interruption.h"
#include "testbenches/jobs/local_jobs.h"
#include "testbenches/jobs/slurm_spool.h"

namespace stormsim {

bool run_slurm_task(const std::filesystem::path& folder, const std::string& task) {
    const InterruptionGuard guard;
    const Spool spool(folder);
    const Slice slice = spool.slice(task);
    const std::map<u64, std::vector<std::string>> arguments(slice.jobs.begin(), slice.jobs.end());
    Batch batch{.arguments = [&](u64 job) { return arguments.at(job); },
                .finished = [&](u64 job, const JobResult& result) { spool.put_result(task, job, result); },
                .directory = slice.directory,
                .program = spool.program()};
    for (const auto& job : slice.jobs) {
        batch.jobs.push_back(job.first);
    }

    bool leased = true;
    std::chrono::steady_clock::time_point next_look;
    run_locally(batch, 1, slice.timeout, [&] {
        if (const auto now = std::chrono::steady_clock::now(); now >= next_look) {
            next_look = now + std::chrono::seconds(2);
            leased = spool.is_leased();
        }
        return leased;
    });
    if (!leased) {
        std::fputs("the command that submitted this task shows no sign of life\n", stderr);
    }
    spool.put_end(task);
    return leased && !interrupted();
}

}  // namespace stormsim
