#include "testbenches/regress/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace stormsim {
namespace {

constexpr std::size_t kMostKept = 50;
constexpr std::size_t kLongestFolderName = 40;

/// Every signature gets its first before any gets its second.
std::vector<u64> runs_to_keep(const SuiteTally& tally, u64 per_signature) {
    const std::vector<FailureGroup> groups = tally.groups();
    std::vector<u64> runs;
    for (std::size_t rank = 0; rank < lesser<u64>(per_signature, kMostKept); ++rank) {
        for (const FailureGroup& group : groups) {
            if (rank < group.runs.size() && runs.size() < kMostKept) {
                runs.push_back(group.runs[rank]);
            }
        }
    }
    return runs;
}

/// The case's number keeps apart the names that differ only in what is replaced.
std::filesystem::path evidence_of(const Plan& plan, u64 run) {
    const PlannedCase& each = plan.cases[plan.case_of(run)];
    std::string name = each.name.substr(0, kLongestFolderName);
    std::ranges::replace_if(
        name, [](u8 letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
    return std::filesystem::path(kEvidenceFolder) /
           fmt::format("{}-{}{}", plan.case_of(run) + 1, name,
                       each.first_seed ? fmt::format("-seed{}", *each.seed_of(run)) : "");
}

}  // namespace

std::string remark_on(const CaseRecord& first, const CaseRecord& second) {
    if (second.verdict == Verdict::Pass) {
        return "the run that made them passed, so they do not show this failure";
    }
    if (second.signature != first.signature || second.message != first.message) {
        return fmt::format("the run that made them did not fail the same way, but with {}: {}",
                           name_of(second.verdict), second.message);
    }
    return "";
}

bool keep_evidence(const Selection& selection, const SuiteTally& tally, u64 per_signature,
                   const Executor& executor, JobFolder& folder) {
    const auto place_of = [&](u64 run) {
        return std::filesystem::absolute(folder.path() / evidence_of(tally.plan(), run));
    };
    const auto note = [&](u64 run, const std::string& remark) {
        CaseRecord record = tally.failure(run);
        record.folder = evidence_of(tally.plan(), run);
        record.remark = remark;
        folder.record(run, record.text());
    };
    // Numbers of their own, so that what a killed command left of them cannot pass for first runs.
    const u64 offset = tally.plan().runs();
    Batch batch{.remark = [] { return "running failures again for their traces"; },
                .scratch = folder.scratch()};
    for (const u64 run : runs_to_keep(tally, per_signature)) {
        const CaseRecord& record = tally.failure(run);
        if (!record.folder.empty()) {
            continue;
        }
        std::filesystem::remove_all(place_of(run));
        std::filesystem::create_directories(place_of(run));
        selection.generate_input(run, place_of(run));
        store_file(place_of(run) / "failure.txt",
                   fmt::format("{}\n{}\n\n{}\n", record.message, record.command, record.details));
        if (record.verdict == Verdict::Error) {
            note(run, "a run that ends in an error leaves no trace or waves");
        } else {
            selection.build_waves(run);
            batch.jobs.push_back(offset + run);
        }
    }
    batch.arguments = [&](u64 job) {
        const u64 run = job - offset;
        std::vector<std::string> words = selection.arguments(run, place_of(run), /*measured=*/false);
        words.insert(words.end(), {"-o", place_of(run), "--force"});
        if (const CaseKind kind = selection.case_of(run).kind;
            kind != CaseKind::Trace && kind != CaseKind::Exercise) {
            words.emplace_back("--trace");
        }
        if (selection.case_of(run).rtl != kNoRtl) {
            words.emplace_back("--waves");
        }
        return words;
    };
    batch.finished = [&](u64 job, const JobResult& result) {
        const u64 run = job - offset;
        note(run,
             remark_on(tally.failure(run), CaseRecord::of(result, selection.input_of(run, place_of(run)))));
    };
    return executor.run(batch);
}

}  // namespace stormsim
