#include "testbenches/jobs/slurm_jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "models/io/interruption.h"
#include "models/io/text.h"
#include "testbenches/jobs/local_jobs.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/jobs/slurm_client.h"
#include "testbenches/jobs/slurm_spool.h"

namespace stormsim {
namespace {

using std::chrono::seconds;
using SteadyClock = std::chrono::steady_clock;

constexpr u32 kMostLosses = 3;
constexpr std::chrono::milliseconds kResultInterval(200);
constexpr seconds kLongestQueueInterval(30);
constexpr std::chrono::minutes kLongestSilence(30);
/// How long the files of a task that vanished may take to arrive. NFS caches a folder for up to a minute, but
/// to submit again too early only repeats some work.
constexpr seconds kWaitBeforeRetry(2);
constexpr seconds kWaitBeforeGivingUp(60);

class SlurmRun {
  public:
    SlurmRun(const Batch& batch, const SlurmOptions& options,
             const std::function<void(const std::string&)>& show)
        : batch_(batch),
          options_(options),
          show_(show),
          most_tasks_(most_slurm_tasks(options.at_once)),
          spool_(Spool::create(batch)) {
        for (const u64 job : batch.jobs) {
            losses_[job] = 0;
        }
    }
    ~SlurmRun() {
        std::error_code ignored;
        std::filesystem::remove_all(batch_.scratch, ignored);
    }
    SlurmRun(const SlurmRun&) = delete;
    SlurmRun& operator=(const SlurmRun&) = delete;

    void run() {
        for (; !is_over(); ++round_) {
            const std::size_t missing_before = losses_.size();
            follow(submit());
            await_late_results();
            if (!is_over()) {
                count_losses(/*any_finished=*/losses_.size() < missing_before);
            }
        }
    }

  private:
    [[nodiscard]] bool is_over() const { return losses_.empty() || interrupted(); }
    [[nodiscard]] std::string name_of_task(std::size_t index) const {
        return fmt::format("{}.{}", round_, index);
    }

    std::string submit() {
        // A job that may have brought its task down goes last, where it takes no others with it.
        std::vector<u64> jobs = batch_.jobs;
        std::erase_if(jobs, [this](u64 job) { return !losses_.contains(job); });
        std::stable_partition(jobs.begin(), jobs.end(), [this](u64 job) { return losses_.at(job) == 0; });
        for (;; most_tasks_ = slices_.size() / 2) {
            slices_.assign(lesser<u64>(most_tasks_, jobs.size()), {});
            for (std::size_t index = 0; index < slices_.size(); ++index) {
                // Dealt in turn, since neighbours tend to take equally long.
                Slice slice{std::filesystem::absolute(batch_.directory), options_.timeout};
                for (std::size_t at = index; at < jobs.size(); at += slices_.size()) {
                    slices_[index].push_back(jobs[at]);
                    slice.jobs.emplace_back(jobs[at], batch_.arguments(jobs[at]));
                }
                spool_.put_slice(name_of_task(index), slice);
            }
            spool_.renew_lease();
            if (const auto id = submit_array({spool_.script(), std::to_string(round_), slices_.size(),
                                              options_.at_once, options_.arguments})) {
                return *id;
            }
        }
    }

    /// Until the array has left the queue. The longer it has run, the less often the controller is asked.
    void follow(const std::string& id) {
        const ArrayKeeper keeper(id);
        const auto start = SteadyClock::now();
        auto answered = start;
        auto next_question = start + seconds(1);
        for (note_ = ", Slurm job " + id; !is_over(); collect()) {
            const auto now = SteadyClock::now();
            if (now < next_question) {
                continue;
            }
            next_question = now + std::clamp<SteadyClock::duration>((now - start) / 10, seconds(1),
                                                                    kLongestQueueInterval);
            spool_.renew_lease();
            try {
                queue_ = ask_queue(spool_.folder(), id);
            } catch (const std::runtime_error&) {
                if (now - answered > kLongestSilence) {
                    throw;
                }
                note_ = ", squeue fails";
                continue;
            }
            if (queue_.live_arrays.empty()) {
                return;
            }
            answered = now;
            const bool is_held_up = !queue_.running && queue_.waits_for != "None";
            note_ = fmt::format(", Slurm job {}{}", id, is_held_up ? " waits: " + queue_.waits_for : "");
        }
    }

    void collect() {
        wait_for(kResultInterval);
        spool_.take_results([this](u64 job, const JobResult& result) {
            // What Slurm or the kernel killed is a loss, like the rest of a task.
            if (!was_killed(result) && losses_.erase(job) != 0) {
                batch_.finished(job, result);
            }
        });
        show_(note_);
    }

    void await_late_results() {
        seconds patience(0);
        for (std::size_t index = 0; index < slices_.size(); ++index) {
            for (const u64 job : slices_[index]) {
                if (const auto found = losses_.find(job); found != losses_.end()) {
                    const bool is_last_chance =
                        found->second + 1 == kMostLosses && !spool_.has_ended(name_of_task(index));
                    patience = std::max(patience, is_last_chance ? kWaitBeforeGivingUp : kWaitBeforeRetry);
                }
            }
        }
        const auto until = SteadyClock::now() + patience;
        do {
            collect();
        } while (!is_over() && SteadyClock::now() < until);
    }

    /// A loss counts against the job at which a task stopped, and against all if the array achieved nothing.
    void count_losses(bool any_finished) {
        const std::string states = fmt::format(
            "Slurm's tasks ended as {}",
            queue_.bad_ends.empty() ? "COMPLETED" : fmt::format("{}", fmt::join(queue_.bad_ends, ", ")));
        const std::size_t lost = losses_.size();
        std::string told;
        for (std::size_t index = 0; index < slices_.size(); ++index) {
            std::vector<u64>& jobs = slices_[index];
            std::erase_if(jobs, [this](u64 job) { return !losses_.contains(job); });
            jobs.resize(any_finished ? lesser<std::size_t>(jobs.size(), 1) : jobs.size());
            for (const u64 job : jobs) {
                const std::string log(trimmed(spool_.log(name_of_task(index))));
                told = log.empty() ? told : "; one said: " + log;
                if (++losses_.at(job) == kMostLosses) {
                    losses_.erase(job);
                    batch_.finished(job, {.end = JobResult::End::Lost, .err = states + '\n' + log});
                }
            }
        }
        tell_user(fmt::format("note: jobs lost: {}, submitted again: {}. {}{}", lost, losses_.size(), states,
                              told));
    }

    const Batch& batch_;
    const SlurmOptions& options_;
    const std::function<void(const std::string&)>& show_;
    u64 most_tasks_;
    Spool spool_;
    std::map<u64, u32> losses_;  ///< Of each job that has no result yet
    u32 round_ = 0;
    std::vector<std::vector<u64>> slices_;
    QueueState queue_;
    std::string note_;
};

}  // namespace

void run_on_slurm(const Batch& batch, const SlurmOptions& options,
                  const std::function<void(const std::string&)>& show) {
    if (!batch.jobs.empty()) {
        SlurmRun(batch, options, show).run();
    }
}

void take_over_from_slurm(Batch& batch) {
    std::error_code absent;
    const std::vector<std::filesystem::path> spools(
        std::filesystem::directory_iterator(batch.scratch, absent), {});
    for (const std::filesystem::path& folder : spools) {
        try {
            for (const std::string& id : ask_queue(folder).live_arrays) {
                cancel_array(id);
            }
        } catch (const std::runtime_error&) {
            // Without Slurm at hand, the tasks stop when they find their folder gone.
        }
        std::set<u64> missing(batch.jobs.begin(), batch.jobs.end());
        Spool(folder).take_results([&](u64 job, const JobResult& result) {
            const bool is_final = result.end == JobResult::End::Exited && result.code != Process::kNotStarted;
            if (is_final && missing.erase(job) != 0) {
                batch.finished(job, result);
            }
        });
        std::erase_if(batch.jobs, [&](u64 job) { return !missing.contains(job); });
    }
    std::filesystem::remove_all(batch.scratch, absent);
}

}  // namespace stormsim
