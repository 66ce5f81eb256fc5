#pragma once

// Runs this program many times, each in a process of its own, here or on a cluster.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/io/process.h"

namespace stormsim {

/// -j, --executor, --slurm-arg and --timeout, as the user typed them.
struct ExecutorRequest {
    std::optional<std::string> jobs;
    std::optional<std::string> executor;
    std::vector<std::string> slurm_arguments;
    std::optional<std::string> timeout;
};

/// The value of an option such as -j or --seeds, from 1 to `most`. Throws InputError.
u64 parse_count(const char* option, const std::string& text, u64 most);

struct Batch {
    std::vector<u64> jobs;  ///< The caller's own numbers
    /// What follows the program's name.
    std::function<std::vector<std::string>(u64 job)> arguments;
    /// Called in the calling thread as jobs end, in any order, at most once for each.
    std::function<void(u64 job, const JobResult&)> finished;
    /// Follows the progress bar, as in `3 failed`.
    std::function<std::string()> remark;
    u64 done_before = 0;  ///< Jobs of an earlier command that this one resumes
    /// A folder that the executor may make, use and remove, and that a cluster's nodes can reach. What a
    /// killed command left there counts as results of the same jobs.
    std::filesystem::path scratch;
    std::filesystem::path directory = ".";  ///< Where jobs run
    std::filesystem::path program = kThisProgram;
};

class Executor {
  public:
    /// Throws InputError.
    explicit Executor(const ExecutorRequest& request);

    /// Shows progress on standard error. Returns false if a signal interrupted it; the program then ends by
    /// that signal once the command has returned. No job outlives it.
    [[nodiscard]] bool run(const Batch& batch) const;

    [[nodiscard]] bool uses_slurm() const { return slurm_; }

  private:
    std::optional<u32> at_once_;
    bool slurm_ = false;
    std::vector<std::string> slurm_arguments_;
    Timeout timeout_;
};

}  // namespace stormsim
