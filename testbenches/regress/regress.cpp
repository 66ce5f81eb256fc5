#include "testbenches/regress/regress.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "testbenches/coverage/coverage_report.h"
#include "testbenches/regress/evidence.h"
#include "testbenches/regress/shard_folder.h"
#include "testbenches/report/format.h"

namespace stormsim {
namespace {

constexpr u64 kKeptByDefault = 3;

u64 kept_per_signature(const RegressRequest& request) {
    constexpr u64 kMost = 50;
    if (!request.keep) {
        return kKeptByDefault;
    }
    return trimmed(*request.keep) == "0" ? 0 : parse_count("--keep", *request.keep, kMost);
}

JobManifest manifest_of(const Plan& plan, Shard shard) {
    JobManifest manifest{.command = kRegressCommand,
                         .facts = plan.facts(),
                         .outputs = {kJunitFile, kFailuresFile, kEvidenceFolder}};
    if (plan.measures_coverage) {
        manifest.outputs.insert(manifest.outputs.end(), {kCoverageFile, SuiteRules::kFile});
    }
    manifest.facts[kShardFact] = shard.text();
    manifest.facts[kSourcesFact] = source_sha256();
    return manifest;
}

/// Does the runs that have no verdict. An error is none: its cause may have been the machine's.
bool run_missing(const Selection& selection, Shard shard, const Executor& executor, JobFolder& folder) {
    Batch batch{.scratch = folder.scratch()};
    u64 failed = 0;
    Coverage covered;
    for (u64 run = shard.index - 1; run < selection.plan().runs(); run += shard.count) {
        const CaseRecord earlier = folder.journal().has(run)
                                       ? CaseRecord::from_text(folder.journal().read(run))
                                       : CaseRecord{.verdict = Verdict::Error};
        if (earlier.verdict == Verdict::Error) {
            if (!earlier.folder.empty()) {
                std::filesystem::remove_all(folder.path() / kEvidenceFolder /
                                            std::filesystem::path(earlier.folder).filename());
            }
            batch.jobs.push_back(run);
        } else {
            ++batch.done_before;
            covered.merge(earlier.coverage);
            failed += earlier.verdict == Verdict::Pass ? 0 : 1;
        }
    }
    if (batch.done_before > 0) {
        fmt::print(stderr, "stormsim: note: resuming, with {} runs done and {} to do\n",
                   with_commas(batch.done_before), with_commas(batch.jobs.size()));
    }
    const auto place_of = [&](u64 run) { return folder.private_copies() / std::to_string(run); };
    batch.arguments = [&](u64 run) {
        selection.generate_input(run, place_of(run));
        return selection.arguments(run, place_of(run));
    };
    batch.finished = [&](u64 run, const JobResult& result) {
        CaseRecord record =
            CaseRecord::of(selection.vetted(run, result), selection.input_of(run, place_of(run)));
        record.coverage = covered.merge(record.coverage, record.verdict == Verdict::Pass);
        if (record.verdict != Verdict::Pass) {
            record.command = selection.command(run);
            ++failed;
        }
        folder.record(run, record.text());
        std::filesystem::remove_all(place_of(run));
    };
    batch.remark = [&] { return failed == 0 ? "" : with_commas(failed) + " failed"; };
    return executor.run(batch);
}

}  // namespace

Outcome run_regression(const RegressRequest& request) {
    const Executor executor(request.executor);
    if (executor.uses_slurm() && !request.output.folder) {
        throw InputError("--executor slurm needs -o, with a folder that the cluster's nodes can reach");
    }
    const Shard shard = request.shard ? Shard::parse(*request.shard) : Shard();
    const u64 keep = kept_per_signature(request);
    const Selection selection(request, shard);
    const Plan& plan = selection.plan();
    JobFolder folder(request.output, manifest_of(plan, shard), selection.inputs(),
                     {{Plan::kFile, json_text(plan.json())}});
    if (plan.measures_coverage) {
        // No fact of the manifest, so that new goals and exclusions need no run again.
        folder.replace(SuiteRules::kFile, selection.rules().text());
    }
    const auto count = [&] {
        SuiteTally tally(plan, shard);
        tally.add(folder.journal(), folder.path());
        return tally;
    };

    bool finished = run_missing(selection, shard, executor, folder);
    if (finished && request.output.folder) {
        finished = keep_evidence(selection, count(), keep, executor, folder);
    }
    // Also after an interruption, so that a CI server finds the missing runs and not an earlier verdict.
    SuiteTally tally = count();
    if (plan.measures_coverage) {
        tally.assess(selection.rules());
        folder.replace(kCoverageFile, coverage_json(*tally.assessment()));
    }
    folder.replace(kJunitFile, junit_xml(tally));
    folder.replace(kFailuresFile, failures_json(tally));
    if (!finished) {
        fmt::print(stderr, "stormsim: interrupted{}\n",
                   request.output.folder ? "; the same command resumes it" : "");
        return {Verdict::Error};
    }
    const std::string json = result_json(tally);
    folder.finish(json);
    return {tally.verdict(), request.output.json ? json : summary(tally)};
}

}  // namespace stormsim
