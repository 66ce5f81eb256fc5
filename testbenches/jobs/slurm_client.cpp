#include "testbenches/jobs/slurm_client.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "testbenches/jobs/progress_line.h"

namespace stormsim {
namespace {

constexpr std::chrono::minutes kLongestAnswer(3);  // Within the lease of a spool
constexpr u64 kMostTasks = 1000;
/// More tasks than can run at once even out their lengths, but each costs the scheduler seconds.
constexpr u64 kTasksPerCpu = 4;

/// Through env(1), without the variables by which a user may have changed what Slurm's commands see or do.
std::vector<std::string> without_filters(const std::vector<std::string>& command) {
    std::vector<std::string> words;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string name(*entry, std::strcspn(*entry, "="));
        if (name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name == "SBATCH_WAIT" ||
            name == "SBATCH_CLUSTERS") {
            words.insert(words.end(), {"-u", name});
        }
    }
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

JobResult call_slurm(const std::vector<std::string>& command) {
    return run_to_end(
        {.program = "/usr/bin/env", .arguments = without_filters(command), .timeout = kLongestAnswer});
}

bool succeeded(const JobResult& result) { return result.end == JobResult::End::Exited && result.code == 0; }

std::string answer_of(const std::string& program, const JobResult& result) {
    if (result.end == JobResult::End::Exited && result.code == Process::kNotStarted) {
        throw std::runtime_error(fmt::format(
            "--executor slurm needs sbatch, squeue, scancel, scontrol and sinfo, but {} is not in PATH",
            program));
    }
    if (!succeeded(result)) {
        throw std::runtime_error(fmt::format(
            "{} {}: {}", program, result.end == JobResult::End::TimedOut ? "did not answer" : "failed",
            trimmed(result.err)));
    }
    return result.out;
}

std::string ask_slurm(const std::vector<std::string>& command) {
    return answer_of(command[0], call_slurm(command));
}

std::optional<u64> number_after(const std::string& text, const std::string& name) {
    const std::size_t at = text.find(name);
    u64 number = 0;
    char equals = 0;
    if (at != std::string::npos && std::istringstream(text.substr(at + name.size())) >> equals >> number) {
        return number;
    }
    return std::nullopt;
}

}  // namespace

void check_sbatch_arguments(const std::vector<std::string>& arguments) {
    constexpr std::string_view kOwn[] = {"--array", "--chdir", "--clusters", "--test-only", "--wait",
                                         "--wrap",  "-a",      "-D",         "-M",          "-W"};
    for (const std::string& argument : arguments) {
        const std::string name = argument.substr(0, argument.starts_with("--") ? argument.find('=') : 2);
        if (std::find(std::begin(kOwn), std::end(kOwn), name) != std::end(kOwn)) {
            throw InputError(
                fmt::format("--slurm-arg: {} would keep stormsim from following its job arrays", name));
        }
        // A word that is no option's value would be taken for the script.
        const bool may_be_value = &argument != arguments.data() && (&argument - 1)->starts_with('-') &&
                                  (&argument - 1)->find('=') == std::string::npos;
        if (!argument.starts_with('-') && !may_be_value) {
            throw InputError(fmt::format("--slurm-arg: {} is not an option, such as --partition=night",
                                         in_quotes(argument)));
        }
    }
}

u64 largest_array(const std::string& configuration) {
    const std::optional<u64> size = number_after(configuration, "\nMaxArraySize");
    if (size.value_or(0) == 0) {
        throw std::runtime_error(
            "this cluster allows no job arrays: `scontrol show config` gives no MaxArraySize above 0");
    }
    // Each task counts as a job, and other users need some too.
    const u64 share = std::max<u64>(number_after(configuration, "\nMaxJobCount").value_or(2 * *size) / 2, 1);
    return std::min(
        {*size, share, std::max<u64>(number_after(configuration, "max_array_tasks").value_or(*size), 1)});
}

u64 most_slurm_tasks(std::optional<u32> at_once) {
    ask_slurm({"sbatch", "--version"});
    const u64 largest = largest_array(ask_slurm({"scontrol", "show", "config"}));
    u64 cpus = at_once.value_or(0);
    if (!at_once) {
        // Lines of allocated/idle/other/total
        std::istringstream lines(ask_slurm({"sinfo", "--noheader", "--format=%C"}));
        for (std::string line; std::getline(lines, line);) {
            cpus += std::strtoull(line.substr(line.rfind('/') + 1).c_str(), nullptr, 10);
        }
    }
    return std::min({largest, kMostTasks, cpus > 0 ? kTasksPerCpu * cpus : kMostTasks});
}

std::optional<std::string> submit_array(const ArrayRequest& request) {
    const std::string folder = request.script.parent_path();
    // The script keeps its own log, since Slurm would expand a % in the name of one.
    std::vector<std::string> command = {"sbatch", "--job-name=stormsim", "--output=/dev/null",
                                        "--no-requeue"};
    command.insert(command.end(), request.user_arguments.begin(), request.user_arguments.end());
    command.insert(command.end(), {"--parsable", "--chdir=" + folder,
                                   fmt::format("--array=0-{}{}", request.tasks - 1,
                                               request.at_once ? fmt::format("%{}", *request.at_once) : ""),
                                   request.script, folder, request.name});
    const JobResult result = call_slurm(command);
    if (!succeeded(result) && request.tasks > 1 && result.err.find("job submit limit") != std::string::npos) {
        return std::nullopt;
    }
    // A site's wrapper may print lines of its own first.
    const std::string answer(trimmed(answer_of("sbatch", result)));
    const std::string last = answer.substr(answer.rfind('\n') + 1);
    const std::string id = last.substr(0, last.find(';'));
    if (id.empty() || id.find_first_not_of("0123456789") != std::string::npos) {
        throw std::runtime_error(fmt::format("sbatch gave no job id, but {}", in_quotes(answer)));
    }
    return id;
}

QueueState ask_queue(const std::filesystem::path& folder, const std::string& known_id) {
    constexpr std::string_view kBadEnds[] = {"BOOT_FAIL", "CANCELLED",     "DEADLINE",  "FAILED",
                                             "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
    // Not by job id: squeue fails on one that the controller has forgotten, as it does when that is down.
    const std::string listing = ask_slurm({"squeue", "--noheader", "--all", "--states=all",
                                           fmt::format("--user={}", getuid()), "--format=@job %F %T %r|%Z|"});
    QueueState queue;
    // Entries, not lines, since a folder's name may hold a newline.
    for (std::size_t start = listing.find("@job "), end = 0; start != std::string::npos; start = end) {
        end = listing.find("\n@job ", start + 1);
        const std::string entry(trimmed(listing.substr(start, end - start)));
        std::istringstream fields(entry);
        std::string tag;
        std::string id;
        std::string state;
        fields >> tag >> id >> state >> std::ws;
        if (known_id.empty() ? !entry.ends_with("/" + folder.filename().string() + "|") : id != known_id) {
            continue;
        }
        if (std::find(std::begin(kBadEnds), std::end(kBadEnds), state) != std::end(kBadEnds)) {
            queue.bad_ends.insert(state);
        } else if (state != "COMPLETED") {
            queue.live_arrays.insert(id);
            queue.running = queue.running || state != "PENDING";
            std::getline(fields, queue.waits_for, '|');
        }
    }
    return queue;
}

void cancel_array(const std::string& id) {
    if (const JobResult result = call_slurm({"scancel", "--quiet", id}); !succeeded(result)) {
        tell_user(fmt::format("warning: cannot cancel Slurm job {}: {}", id, trimmed(result.err)));
    }
}

ArrayKeeper::ArrayKeeper(std::string id) : id_(std::move(id)) {
    int ends[2] = {-1, -1};
    const File reading_end(pipe2(ends, O_CLOEXEC) == 0 ? ends[0] : -1, "a pipe");
    lifeline_.emplace(ends[1], "a pipe");
    watcher_.emplace(Launch{
        .program = "/usr/bin/env",
        .arguments = without_filters({"/bin/sh", "-c", R"(read -r _; exec scancel --quiet "$0")", id_}),
        .lifeline = &reading_end});
}

ArrayKeeper::~ArrayKeeper() {
    try {
        cancel_array(id_);
    } catch (const std::system_error&) {
        // The tasks stop by themselves once their folder is gone.
    }
}

}  // namespace stormsim
