#pragma once

// Runs this program many times, each in a process of its own, here or on a cluster.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/base/integers.h"

namespace stormsim {

/// -j, --executor, --slurm-arg and --timeout, as the user typed them.
struct ExecutorRequest {
    std::optional<std::string> jobs;
    std::optional<std::string> executor;
    std::vector<std::string> slurm_arguments;
    std::optional<std::string> timeout;
};

struct JobResult {
    enum class End : u8 { Exited, Signalled, TimedOut, Lost };

    End end{};
    int code = 0;     ///< The exit code or the signal
    std::string out;  ///< Standard output
    std::string err;  ///< The end of standard error
    double wall_seconds = 0;
};

struct Batch {
    std::vector<u64> jobs;  ///< The caller's own numbers
    /// What follows the program's name. Jobs run in the caller's working directory.
    std::function<std::vector<std::string>(u64 job)> arguments;
    /// Called in the calling thread as jobs end, in any order, at most once for each.
    std::function<void(u64 job, const JobResult&)> finished;
    /// Follows the progress bar, as in `3 failed`.
    std::function<std::string()> remark;
    u64 done_before = 0;  ///< Jobs of an earlier command that this one resumes
    /// A folder that the executor may make, use and remove, and that a cluster's nodes can reach.
    std::filesystem::path scratch;
};

class Executor {
  public:
    /// Throws InputError.
    explicit Executor(const ExecutorRequest& request);

    /// Shows progress on standard error. Returns false if a signal interrupted it. No job outlives it.
    [[nodiscard]] bool run(const Batch& batch) const;
};

}  // namespace stormsim
