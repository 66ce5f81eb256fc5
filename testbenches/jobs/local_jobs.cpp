#include "testbenches/jobs/local_jobs.h"

#include <sys/resource.h>

#include <algorithm>
#include <map>

#include "models/io/interruption.h"
#include "models/io/process.h"

namespace stormsim {
namespace {

constexpr std::chrono::milliseconds kTick(200);

void wait_for_any(const std::map<u64, Process>& running) {
    const auto now = Process::Clock::now();
    auto until = now + kTick;
    std::vector<pollfd> events;
    for (const auto& [job, process] : running) {
        events.push_back({.fd = process.event(), .events = POLLIN});
        until = std::min(until, process.deadline());
    }
    wait_for(std::chrono::ceil<std::chrono::microseconds>(until - now), events);
}

/// Each job takes two descriptors, and the usual soft limit is 1,024.
void allow_many_files() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

bool was_killed(const JobResult& result) {
    return result.end == JobResult::End::Signalled && (result.code == SIGKILL || result.code == SIGTERM ||
                                                       result.code == SIGINT || result.code == SIGHUP);
}

void run_locally(const Batch& batch, u32 at_once, Timeout timeout, const std::function<bool()>& go_on) {
    allow_many_files();
    std::map<u64, Process> running;
    auto next = batch.jobs.begin();
    const auto fill = [&] {
        for (; running.size() < at_once && next != batch.jobs.end() && !interrupted(); ++next) {
            running.try_emplace(*next,
                                Launch{batch.program, batch.arguments(*next), batch.directory, timeout});
        }
    };
    for (fill(); !running.empty() && !interrupted() && go_on();) {
        wait_for_any(running);
        std::map<u64, JobResult> ended;
        for (auto& [job, process] : running) {
            if (std::optional<JobResult> result = process.result()) {
                ended[job] = std::move(*result);
            }
        }
        for (const auto& [job, result] : ended) {
            running.erase(job);
            if (was_killed(result) && !interrupted()) {
                wait_for(kTick);  // Whoever stops a tree of processes may reach a job before its parent
            }
        }
        fill();  // First, so that no core waits while results are filed
        for (const auto& [job, result] : ended) {
            if (!was_killed(result) || !interrupted()) {
                batch.finished(job, result);
            }
        }
    }
}

}  // namespace stormsim
