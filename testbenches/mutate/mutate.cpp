#include "testbenches/mutate/mutate.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/input_error.h"
#include "models/io/interruption.h"
#include "models/io/scratch_folder.h"
#include "models/io/text.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/mutate/campaign.h"
#include "testbenches/report/output_folder.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim {
namespace {

constexpr Bytes kLargestList = 1_MiB;

ExecutorRequest with_time_limit(ExecutorRequest executor) {
    // A mutant can loop for ever within one clock cycle, where no watchdog sees it.
    executor.timeout = executor.timeout.value_or("10min");
    return executor;
}

std::vector<Trial> first_mutants(const std::vector<Subject>& subjects, u64 per_block) {
    std::vector<Trial> trials;
    for (const Subject& subject : subjects) {
        for (const Mutant& mutant :
             std::span(subject.mutants).first(lesser<u64>(per_block, subject.mutants.size()))) {
            trials.push_back({&subject, &mutant});
        }
    }
    return trials;
}

/// Drops the subjects that have none of them.
std::vector<Trial> named_mutants(std::vector<Subject>& subjects, const std::string& list) {
    std::set<std::string> ids;
    for (const std::string_view id : comma_list(list)) {
        ids.insert(lower_case(id));
    }
    const auto is_named = [&](const Mutant& mutant) { return ids.contains(mutant.name.id()); };
    std::erase_if(subjects,
                  [&](const Subject& subject) { return std::ranges::none_of(subject.mutants, is_named); });
    std::vector<Trial> trials;
    for (const Subject& subject : subjects) {
        for (const Mutant& mutant : subject.mutants) {
            if (ids.erase(mutant.name.id()) != 0) {
                trials.push_back({&subject, &mutant});
            }
        }
    }
    if (!ids.empty()) {
        throw InputError(fmt::format(
            "--only: no mutant of these designs has the id {}; an edit of its line gives a mutant another",
            in_quotes(*ids.begin())));
    }
    return trials;
}

/// The built-in list does not speak for a user's designs.
void mark_equivalents(Campaign& campaign, const std::vector<EquivalentMutant>& equivalents,
                      bool is_built_in) {
    for (const Subject& subject : campaign.subjects) {
        std::map<std::string, const Mutant*> by_id;
        for (const Mutant& mutant : subject.mutants) {
            by_id[mutant.name.id()] = &mutant;
        }
        for (const EquivalentMutant& equivalent : equivalents) {
            if (equivalent.name.block != subject.name || (is_built_in && !subject.is_bundled)) {
                continue;
            }
            std::vector<Trial>& trials = campaign.results.trials;
            if (!by_id.contains(equivalent.name.id())) {
                campaign.results.warnings.push_back(
                    fmt::format("{}: {} has no such mutant, so the entry is out of date", equivalent.place,
                                subject.name));
            } else if (const auto trial =
                           std::ranges::find(trials, by_id[equivalent.name.id()], &Trial::mutant);
                       trial != trials.end()) {
                trial->equivalence = equivalent.reason;
            }
        }
    }
}

}  // namespace

Outcome mutate(const MutateRequest& request) {
    const ProgressLine clock;
    const InterruptionGuard guard;  // So that Ctrl-C leaves no builds behind
    const Executor executor(with_time_limit(request.executor));
    Scenario().set(request.settings);
    const ScratchFolder scratch;
    for (const BundledFile& file : mutation_files()) {
        scratch.write(file.name, std::string(file.text));
    }
    std::vector<InputFile> inputs;
    const auto read_list_file = [&](const std::optional<std::string>& path, const std::string& built_in) {
        return path ? inputs.emplace_back(InputFile::read(*path, kLargestList))
                    : InputFile{built_in, scratch.read("suites/" + built_in)};
    };
    TrialPlan plan{.stimulus = read_mutation_stimulus(read_list_file(request.stimulus, "mutation.json")),
                   .directory = request.stimulus ? std::filesystem::absolute(*request.stimulus).parent_path()
                                                 : scratch / "suites",
                   .workspace = std::filesystem::absolute(scratch / "designs"),
                   .replace = !request.only};
    for (const std::string& setting : request.settings) {
        plan.options.insert(plan.options.end(), {"--set", setting});
    }
    const auto equivalents =
        read_equivalent_mutants(read_list_file(request.equivalents, "mutation_equivalents.json"));
    std::vector<Subject> subjects = choose_subjects(request, plan.workspace / "cache", inputs);
    const std::vector<Trial> trials =
        request.only ? named_mutants(subjects, *request.only) : first_mutants(subjects, request.per_block);

    std::optional<OutputFolder> folder;
    if (request.output.folder) {
        folder.emplace(*request.output.folder, request.output.force, std::move(inputs));
    }
    Campaign campaign{request.seed, request.goal, subjects,
                      request.list ? TrialResults{trials} : run_trials(trials, plan, executor)};
    mark_equivalents(campaign, equivalents, !request.equivalents);
    if (request.list) {
        return {.text = request.output.json ? campaign.list_json() : campaign.list()};
    }
    const std::string json = campaign.json();
    if (folder) {
        folder->commit(json, clock.elapsed_seconds());
    }
    return {campaign.verdict(), request.output.json ? json : campaign.summary()};
}

}  // namespace stormsim
