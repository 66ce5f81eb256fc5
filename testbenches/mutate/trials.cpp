#include "testbenches/mutate/trials.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "models/base/input_error.h"
#include "testbenches/jobs/refusal.h"
#include "testbenches/regress/case_record.h"

namespace stormsim {
namespace {

/// Where a design stands in the list of stimulus.
struct Contender {
    const Subject* subject = nullptr;
    const Mutant* mutant = nullptr;
    std::size_t step = 0;
    std::filesystem::path folder;
    std::vector<std::string> options;
};

struct Response {
    Verdict verdict{};
    bool refused = false;
    std::string message;
};

/// Goes in rounds, in each of which every living mutant meets one stimulus.
class Tournament {
  public:
    Tournament(const std::vector<Trial>& trials, const TrialPlan& plan, const Executor& executor)
        : plan_(plan), executor_(executor) {
        for (const Trial& trial : trials) {
            enter(*trial.subject, *trial.mutant);
        }
    }

    TrialResults run() && {
        while (!living_.empty() && results_.unmutated == Verdict::Pass) {
            if (!try_unmutated()) {
                try_mutants();
            }
        }
        return std::move(results_);
    }

  private:
    /// What is known of a subject's unmutated design.
    struct Original {
        Contender contender;
        std::map<std::size_t, bool> accepts;  ///< By step; false if it refuses the step's settings
        std::string first_refusal;
        std::size_t mutants_drawn = 0;
    };

    Contender written(const Subject& subject, const Mutant* mutant) {
        const std::filesystem::path folder = plan_.workspace / fmt::format("design{}", designs_++);
        return {&subject, mutant, 0, folder, subject.write(mutant, folder)};
    }

    void enter(const Subject& subject, const Mutant& mutant) {
        if (!originals_.contains(subject.name)) {
            originals_[subject.name].contender = written(subject, nullptr);
        }
        ++originals_[subject.name].mutants_drawn;
        living_.emplace(results_.trials.size(), written(subject, &mutant));
        results_.trials.push_back({&subject, &mutant});
    }

    /// Moves on to the first stimulus that suits the design. False if none is left.
    bool find_step(Contender& contender) {
        const Subject& subject = *contender.subject;
        const Original& original = originals_.at(subject.name);
        for (; contender.step < plan_.stimulus.size(); ++contender.step) {
            const MutationStimulus& stimulus = plan_.stimulus[contender.step];
            const auto known = original.accepts.find(contender.step);
            if (std::ranges::count(stimulus.blocks, subject.name) +
                        std::ranges::count(stimulus.blocks, subject.family) >
                    0 &&
                (subject.is_bundled || !stimulus.bundled_only) &&
                (known == original.accepts.end() || known->second)) {
                return true;
            }
        }
        if (std::ranges::none_of(original.accepts, [](const auto& step) { return step.second; })) {
            throw InputError(original.accepts.empty() ? "no stimulus is listed for " + subject.name
                                                      : original.first_refusal);
        }
        return false;
    }

    /// Runs what the next round needs, and returns false if it needs nothing.
    bool try_unmutated() {
        std::map<std::pair<std::string, std::size_t>, Contender> needed;
        for (auto each = living_.begin(); each != living_.end();) {
            Contender& contender = each->second;
            if (!find_step(contender)) {
                results_.trials[each->first].fate = Fate::Survived;
                each = living_.erase(each);
                continue;
            }
            if (const Original& original = originals_.at(contender.subject->name);
                !original.accepts.contains(contender.step)) {
                (needed[{contender.subject->name, contender.step}] = original.contender).step =
                    contender.step;
            }
            ++each;
        }
        std::vector<Contender> round;
        for (const auto& [key, contender] : needed) {
            round.push_back(contender);
        }
        const std::vector<Response> answers = play(round);
        for (std::size_t index = 0; index < round.size(); ++index) {
            note_unmutated(round[index], answers[index]);
        }
        return !round.empty();
    }

    void note_unmutated(const Contender& contender, const Response& answer) {
        const Subject& subject = *contender.subject;
        const MutationStimulus& stimulus = plan_.stimulus[contender.step];
        Original& original = originals_.at(subject.name);
        original.accepts[contender.step] = !answer.refused;
        if (answer.refused) {
            const std::string refusal =
                fmt::format("{} cannot run `{}`: {}", subject.name, stimulus.text(), answer.message);
            if (subject.is_bundled) {
                throw InputError(stimulus.place + ": " + refusal);
            }
            // A user's RTL need not have every size and policy.
            results_.warnings.push_back(refusal);
            original.first_refusal = original.first_refusal.empty() ? refusal : original.first_refusal;
        } else if (answer.verdict != Verdict::Pass) {
            results_.unmutated = std::max(results_.unmutated, answer.verdict);
            results_.failures.push_back(fmt::format("{} does not pass `{}` even without a mutation: {}",
                                                    subject.name, stimulus.text(), answer.message));
        }
    }

    void try_mutants() {
        const std::map<std::size_t, Contender> playing = std::exchange(living_, {});
        std::vector<Contender> round;
        for (const auto& [trial, contender] : playing) {
            round.push_back(contender);
        }
        const std::vector<Response> answers = play(round);
        auto answer = answers.begin();
        for (const auto& [index, contender] : playing) {
            note_mutant(index, contender, *answer++);
        }
    }

    void note_mutant(std::size_t index, const Contender& contender, const Response& answer) {
        if (answer.verdict == Verdict::Pass) {
            ++(living_[index] = contender).step;
            return;
        }
        // The unmutated design passed the same command, so only the mutation can be what was refused.
        Trial& trial = results_.trials[index];
        trial.fate = answer.refused                     ? Fate::NotCompiled
                     : answer.verdict == Verdict::Error ? Fate::Error
                                                        : Fate::Caught;
        trial.stimulus = plan_.stimulus[contender.step].text();
        trial.finding = answer.message.substr(
            0, answer.refused ? answer.message.find('\n', answer.message.find('\n') + 1) : std::string::npos);
        caught_ += trial.fate == Fate::Caught ? 1 : 0;
        std::filesystem::remove_all(contender.folder);
        const Subject& subject = *contender.subject;
        if (const std::size_t next = originals_.at(subject.name).mutants_drawn;
            answer.refused && plan_.replace && next < subject.mutants.size()) {
            enter(subject, subject.mutants[next]);
        }
    }

    [[nodiscard]] std::vector<std::string> command(const Contender& contender) const {
        std::vector<std::string> words = plan_.stimulus[contender.step].words;
        if (words[0] == "regress" || words[0] == "correlate") {
            words.insert(words.end(), {"-j", "1"});
        }
        words.insert(words.end(), contender.options.begin(), contender.options.end());
        words.insert(words.end(), plan_.options.begin(), plan_.options.end());
        words.emplace_back("--json");
        return words;
    }

    [[nodiscard]] std::vector<Response> play(const std::vector<Contender>& round) const {
        std::vector<Response> answers(round.size());
        Batch batch{.jobs = std::vector<u64>(round.size()),
                    .arguments = [&](u64 job) { return command(round[job]); },
                    .remark =
                        [&] {
                            return fmt::format("{} of {} mutants caught in earlier rounds", caught_,
                                               results_.trials.size());
                        },
                    .directory = plan_.directory};
        std::iota(batch.jobs.begin(), batch.jobs.end(), 0);
        batch.finished = [&](u64 job, const JobResult& result) {
            const CaseRecord record = CaseRecord::of(result, "");
            const std::optional<std::string> refusal = refusal_in(result);
            std::string message = refusal.value_or(record.message);
            const std::string folder = round[job].folder / "";
            for (std::size_t at = 0; (at = message.find(folder, at)) != std::string::npos;) {
                message.erase(at, folder.size());
            }
            answers[job] = {record.verdict, refusal.has_value(), message};
        };
        if (!executor_.run(batch)) {
            throw std::runtime_error("interrupted");
        }
        return answers;
    }

    const TrialPlan& plan_;
    const Executor& executor_;
    std::map<std::string, Original> originals_;
    std::map<std::size_t, Contender> living_;  ///< By trial
    std::size_t designs_ = 0;
    std::size_t caught_ = 0;
    TrialResults results_;
};

}  // namespace

TrialResults run_trials(const std::vector<Trial>& trials, const TrialPlan& plan, const Executor& executor) {
    return Tournament(trials, plan, executor).run();
}

}  // namespace stormsim
