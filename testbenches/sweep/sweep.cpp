#include "testbenches/sweep/sweep.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "testbenches/jobs/job_folder.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/report/format.h"
#include "testbenches/report/json_text.h"
#include "testbenches/sweep/results_table.h"
#include "testbenches/sweep/sweep_tally.h"

namespace stormsim {
namespace {

constexpr const char* kTable = "results.csv";
constexpr u64 kCrashesShown = 3;

JobManifest with_table(JobManifest manifest) {
    manifest.outputs = {kTable};
    return manifest;
}

/// The journal is the truth. results.csv follows it, and is written afresh whenever its columns change.
class Sweep {
  public:
    Sweep(const SweepInputs& inputs, const OutputRequest& output)
        : inputs_(inputs),
          plan_(inputs.plan()),
          output_(output),
          folder_(output, with_table(inputs.manifest()), inputs.files(), inputs.copies()),
          table_(plan_),
          done_(plan_.runs()) {
        for (const u64 run : folder_.journal().jobs()) {
            const std::optional<RunRecord> record = RunRecord::parse(folder_.journal().read(run));
            if (run < done_.size() && record && is_final(run, *record)) {
                admit(run, *record);
            }
        }
    }

    Outcome run(const Executor& executor) {
        if (finished_ > 0) {
            tell_user(fmt::format("{} of {} runs are in {} already", with_commas(finished_),
                                  with_commas(done_.size()), folder_.path().string()));
        }
        if (finished_ < done_.size()) {
            folder_.reopen();
            write_table();
            if (!executor.run(missing_runs())) {
                return interruption();
            }
        }
        SweepTally tally;
        write_table([&](u64 run, const RunRecord& record) { tally.add(run, plan_.point_of(run), record); });
        const std::string json = sweep_result_json(tally, inputs_);
        folder_.finish(json);
        const auto table =
            output_.folder ? std::optional<std::string>(folder_.path() / kTable) : std::nullopt;
        return {worst_of(tally.runs), output_.json ? json : sweep_summary(tally, inputs_, table)};
    }

  private:
    /// An error may be the machine's, so it is tried again, unless the point itself is at fault.
    [[nodiscard]] bool is_final(u64 run, const RunRecord& record) const {
        return record.verdict != Verdict::Error ||
               (record.reason.starts_with(RunRecord::kInvalid) && inputs_.fault_of(plan_.point_of(run)));
    }

    /// True if the table's columns have changed.
    bool admit(u64 run, const RunRecord& record) {
        done_[run] = true;
        ++finished_;
        not_passed_ += record.verdict != Verdict::Pass ? 1 : 0;
        return table_.admit(record);
    }

    Batch missing_runs() {
        Batch batch{
            .arguments = [this](u64 run) { return inputs_.arguments(run); },
            .finished = [this](u64 run, const JobResult& job) { take(run, inputs_.vetted(job)); },
            .remark = [this] { return not_passed_ > 0 ? with_commas(not_passed_) + " not passed" : ""; },
            .done_before = finished_,
            .scratch = folder_.scratch(),
            .directory = folder_.private_copies()};
        for (u64 run = 0; run < done_.size(); ++run) {
            if (!done_[run]) {
                batch.jobs.push_back(run);
            }
        }
        return batch;
    }

    void take(u64 run, const JobResult& job) {
        const auto [json, record] = result_of_job(job);
        folder_.record(run, json);
        if (admit(run, record)) {
            write_table();
        } else {
            File(folder_.path() / kTable, O_WRONLY | O_CREAT | O_APPEND).append(table_.row(run, record));
        }
        // Last words differ from machine to machine, so they stay out of the table.
        const bool crashed = record.reason == describe_end(job) && job.end != JobResult::End::TimedOut;
        if (crashed && !job.err.empty() && ++crashes_ <= kCrashesShown) {
            tell_user(fmt::format("{}: {}\n{}", inputs_.command(run), record.reason, trimmed(job.err)));
        }
    }

    void write_table(const std::function<void(u64 run, const RunRecord&)>& visit = {}) const {
        folder_.replace(kTable, [&](const File& file) {
            file.write(table_.header());
            for (u64 run = 0; run < done_.size(); ++run) {
                if (done_[run]) {
                    const RunRecord record = RunRecord::parse(folder_.journal().read(run)).value();
                    file.write(table_.row(run, record));
                    if (visit) {
                        visit(run, record);
                    }
                }
            }
        });
    }

    [[nodiscard]] Outcome interruption() const {
        const std::string message = fmt::format(
            "interrupted after {} of {} runs; {}", with_commas(finished_), with_commas(done_.size()),
            output_.folder ? "the same command does the rest" : "with -o, a sweep can be resumed");
        tell_user(message);
        return {Verdict::Error, output_.json ? error_json(message) : ""};
    }

    const SweepInputs& inputs_;
    const SweepPlan& plan_;
    const OutputRequest& output_;
    JobFolder folder_;
    ResultsTable table_;
    std::vector<bool> done_;
    u64 finished_ = 0;
    u64 not_passed_ = 0;
    u64 crashes_ = 0;
};

}  // namespace

Outcome run_sweep(const SweepRequest& request) {
    const Executor executor(request.executor);
    if (executor.uses_slurm() && !request.output.folder) {
        throw InputError("--executor slurm needs -o, with a folder that the cluster's nodes can reach");
    }
    if (request.varied.empty() && !request.seeds) {
        throw InputError("there is nothing to sweep; add --vary KEY=VALUES or --seeds N");
    }
    const SweepInputs inputs(request);
    return Sweep(inputs, request.output).run(executor);
}

}  // namespace stormsim
