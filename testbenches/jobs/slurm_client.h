#pragma once

// Slurm's commands. Whatever cannot go on without an answer throws std::runtime_error.

#include <set>

#include "models/io/process.h"

namespace stormsim {

/// Throws InputError for a --slurm-arg that would break the executor's own options.
void check_sbatch_arguments(const std::vector<std::string>& arguments);

/// The most tasks that one array may have, from the text of `scontrol show config`.
u64 largest_array(const std::string& configuration);

/// How many tasks to split work into, at most.
u64 most_slurm_tasks(std::optional<u32> at_once);

struct ArrayRequest {
    std::filesystem::path script;  ///< It runs in its own folder, and gets that and `name` as arguments
    std::string name;
    u64 tasks = 0;
    std::optional<u32> at_once;
    std::vector<std::string> user_arguments;
};

/// The array's job id, or nothing if there is more than one task and they exceed a limit on submitted jobs.
std::optional<std::string> submit_array(const ArrayRequest& request);

/// What squeue knows of the arrays of one command.
struct QueueState {
    std::set<std::string> live_arrays;
    std::set<std::string> bad_ends;  ///< States, such as TIMEOUT
    bool running = false;
    std::string waits_for;
};

/// They are known by id or, without one, by the folder that they run in. Throws if squeue fails, which says
/// nothing about the jobs.
QueueState ask_queue(const std::filesystem::path& folder, const std::string& known_id = "");

/// Cancels the array when it is destroyed, and through a waiting process if this one is killed.
class ArrayKeeper {
  public:
    explicit ArrayKeeper(std::string id);
    ~ArrayKeeper();
    ArrayKeeper(const ArrayKeeper&) = delete;
    ArrayKeeper& operator=(const ArrayKeeper&) = delete;

  private:
    std::string id_;
    std::optional<File> lifeline_;
    std::optional<Process> watcher_;
};

/// Warns if it fails.
void cancel_array(const std::string& id);

}  // namespace stormsim
